#include "files/storage.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "format/fs_type.h"
#include "format/textbuf.h"

enum { STAT_BLOCK_BYTES = 512 };

static bool look_at(const char *path, struct statx *status)
{
    unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_BLOCKS;

    return statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, wanted, status) == 0 &&
           S_ISREG(status->stx_mode);
}

static uint64_t device_of(const struct statx *status)
{
    return makedev(status->stx_dev_major, status->stx_dev_minor);
}

static bool look_again(const struct storage *storage, struct statx *status)
{
    return storage->found && look_at(storage->path, status) && status->stx_ino == storage->inode &&
           device_of(status) == storage->device;
}

/* ROMIO takes "ufs:data/out" as a driver and a name. */
static const char *without_driver(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");

    if (length < 2 || name[length] != ':' || access(name, F_OK) == 0)
        return name;
    return name + length + 1;
}

static char *absolute_path(const char *name)
{
    char *folder = name[0] == '/' ? NULL : getcwd(NULL, 0);
    char *path = NULL;

    if (!folder)
        return strdup(name);
    while (strncmp(name, "./", 2) == 0)
        name += 1 + strspn(name + 1, "/");
    if (asprintf(&path, "%s/%s", folder[1] ? folder : "", name) < 0)
        path = NULL;
    free(folder);
    return path;
}

bool storage_find(struct storage *storage, const char *name, int64_t *size)
{
    struct statx status;
    struct statfs system;

    *storage = (struct storage){ .path = absolute_path(without_driver(name)) };
    if (!storage->path)
        return false;
    storage->found = look_at(storage->path, &status) && statfs(storage->path, &system) == 0;
    if (storage->found) {
        storage->device = device_of(&status);
        storage->inode = status.stx_ino;
        storage->type = system.f_type;
    }
    if (size)
        *size = storage->found ? (int64_t)status.stx_size : -1;
    return true;
}

void storage_forget(struct storage *storage)
{
    free(storage->path);
    storage->path = NULL;
}

int64_t storage_size(const struct storage *storage)
{
    struct statx status;

    return look_again(storage, &status) ? (int64_t)status.stx_size : -1;
}

bool storage_has_holes(const struct storage *storage)
{
    const char *type = fs_type_name(storage->type);
    struct statx status;

    /* ZFS stores a block of zeros as a hole. */
    if (type && strcmp(type, "zfs") == 0)
        return false;
    return look_again(storage, &status) && status.stx_blocks * STAT_BLOCK_BYTES < status.stx_size;
}

int storage_open(const struct storage *storage, int flags)
{
    struct statx status;

    return look_again(storage, &status) ? open(storage->path, flags | O_CLOEXEC) : -1;
}

static bool look_at_folder(const char *path, struct statfs *system)
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    struct textbuf text = textbuf_on(folder, sizeof folder);

    textbuf_add_n(&text, path, slash ? (size_t)(slash - path) + 1 : 0);
    return statfs(folder, system) == 0;
}

void storage_describe(const char *path, struct io_fault *fault)
{
    struct statfs system;
    struct rlimit limit;

    if (statfs(path, &system) == 0 || look_at_folder(path, &system)) {
        fault->file_system = fs_type_name(system.f_type);
        /* A file system with no notion of space has no blocks at all. */
        if (fault->free_bytes < 0 && system.f_blocks > 0 && system.f_bsize > 0 &&
            system.f_bavail <= (uint64_t)(STATE_IO_OFFSET_MAX / system.f_bsize))
            fault->free_bytes = (int64_t)system.f_bavail * system.f_bsize;
    }
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur <= STATE_IO_OFFSET_MAX)
        fault->size_limit = (int64_t)limit.rlim_cur;
}
