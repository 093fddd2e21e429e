#include "base/file.h"

#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int file_open(const char *path, struct stat *status)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return -1;
    if (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode))
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

const char *file_error(int error)
{
    return error == EINVAL ? "Not a regular file" : strerror(error);
}

int file_make_directories(const char *directory)
{
    if (access(directory, F_OK) == 0)
        return 0;
    char *path = xasprintf("%s/", directory);
    int error = 0;
    for (char *slash = path; !error && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            error = errno;
        *slash = '/';
    }
    free(path);
    return error;
}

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
