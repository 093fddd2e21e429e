#include "base/file_lock.h"

#include "base/map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* A byte past any data, since some file systems refuse to read what is locked. */
static const struct flock WRITER = { .l_type = F_WRLCK, .l_start = INT32_MAX, .l_len = 1 };

static uint64_t name_mount(int file)
{
    struct stat status;
    char boot[64];
    FILE *source = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool is_known = source && fgets(boot, sizeof boot, source) && fstat(file, &status) == 0;

    if (source)
        fclose(source);
    return is_known ? hash_text(status.st_dev, boot) : 0;
}

uint64_t file_lock_take(int file)
{
    struct flock lock = WRITER;
    return fcntl(file, F_OFD_SETLK, &lock) == 0 ? name_mount(file) : 0;
}

enum file_lock file_lock_test(int file, uint64_t mount)
{
    struct flock lock = WRITER;

    if (!mount || fcntl(file, F_OFD_GETLK, &lock) != 0)
        return FILE_LOCK_UNKNOWN;
    if (lock.l_type != F_UNLCK)
        return FILE_LOCK_HELD;
    return mount == name_mount(file) ? FILE_LOCK_RELEASED : FILE_LOCK_UNKNOWN;
}
