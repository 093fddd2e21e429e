/* faultfs BACKING MOUNTPOINT: a file system that mirrors a folder, and fails on request.
 *
 * How a file fails depends on how its name ends:
 *   .short    stores nothing past FAULT_OFFSET, and says so: a short write, then ENOSPC
 *   .quota    the same with EDQUOT
 *   .dribble  writes short, but loses nothing if the writer carries on
 *   .tail     claims to store what lies past FAULT_OFFSET, and does not
 *   .middle   claims to store FAULT_LENGTH bytes from FAULT_OFFSET, and does not
 *   .late     as .tail, but fsync and close then fail with ENOSPC
 *   .mute     does not answer a read or write until BACKING/.answer exists
 * While BACKING/.hang exists, nothing at all is answered. The file $FAULTFS_JOURNAL gets a line for
 * each operation: its time, name and path.
 *
 * It stays in the foreground. Killing it releases every process that waits for it. */
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { FAULT_OFFSET = 96 * 1024, FAULT_LENGTH = 8 * 1024, DRIBBLE_BYTES = 5000, POLL_US = 20000 };

static int backing, journal = -1;

static bool exists(const char *name)
{
    return faccessat(backing, name, F_OK, 0) == 0;
}

static bool ends_in(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, suffix) == 0;
}

static void note(const char *function, const char *path)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (journal >= 0)
        dprintf(journal, "%.3f %s %s\n", (double)now.tv_sec + (double)now.tv_nsec / 1e9,
                function + strlen("fs_"), path);
}

/* Every operation starts here, so this is also where all of them hang. */
#define enter(path) (note(__func__, path), await_answer(path))
static const char *await_answer(const char *path)
{
    while (exists(".hang"))
        usleep(POLL_US);
    return path[1] ? path + 1 : ".";
}

static void await_transfer(const char *path)
{
    while (ends_in(path, ".mute") && !exists(".answer"))
        usleep(POLL_US);
}

static int result_of(long value)
{
    return value < 0 ? -errno : (int)value;
}

static void *fs_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    (void)connection;
    config->use_ino = 1;
    return NULL;
}

static int fs_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    return result_of(fstatat(backing, enter(path), status, AT_SYMLINK_NOFOLLOW));
}

static int fs_statfs(const char *path, struct statvfs *status)
{
    enter(path);
    return result_of(fstatvfs(backing, status));
}

static int fs_readdir(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset,
                      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    (void)offset, (void)file, (void)flags;
    DIR *folder = fdopendir(openat(backing, enter(path), O_RDONLY | O_DIRECTORY));
    if (!folder)
        return -errno;
    for (struct dirent *entry; (entry = readdir(folder));)
        fill(buffer, entry->d_name, NULL, 0, 0);
    return result_of(closedir(folder));
}

static int fs_mkdir(const char *path, mode_t mode)
{
    return result_of(mkdirat(backing, enter(path), mode));
}

static int fs_rmdir(const char *path)
{
    return result_of(unlinkat(backing, enter(path), AT_REMOVEDIR));
}

static int fs_unlink(const char *path)
{
    return result_of(unlinkat(backing, enter(path), 0));
}

static int fs_rename(const char *from, const char *to, unsigned flags)
{
    return result_of(renameat2(backing, enter(from), backing, to + 1, flags));
}

static int open_file(const char *name, mode_t mode, struct fuse_file_info *file)
{
    int fd = openat(backing, name, file->flags & ~O_DIRECT, mode);
    if (fd < 0)
        return -errno;
    file->fh = (uint64_t)fd;
    return 0;
}

static int fs_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
    return open_file(enter(path), mode, file);
}

static int fs_open(const char *path, struct fuse_file_info *file)
{
    return open_file(enter(path), 0, file);
}

static int fs_truncate(const char *path, off_t size, struct fuse_file_info *file)
{
    (void)file;
    int fd = openat(backing, enter(path), O_WRONLY);
    if (fd < 0)
        return -errno;
    int result = result_of(ftruncate(fd, size));
    close(fd);
    return result;
}

static int fs_read(const char *path, char *data, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    await_transfer(enter(path));
    return result_of(pread((int)file->fh, data, size, offset));
}

/* Stores the part of a write that lies in [from, to), and returns its length. */
static int store_part(int fd, const char *data, off_t offset, off_t end, off_t from, off_t to)
{
    from = from > offset ? from : offset;
    to = to < end ? to : end;
    if (from >= to)
        return 0;
    return result_of(pwrite(fd, data + (from - offset), (size_t)(to - from), from));
}

static int fs_write(const char *path, const char *data, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    int fd = (int)file->fh;
    off_t end = offset + (off_t)size;

    await_transfer(enter(path));
    if (ends_in(path, ".short") || ends_in(path, ".quota")) {
        int stored = store_part(fd, data, offset, end, 0, FAULT_OFFSET);
        return stored ? stored : ends_in(path, ".short") ? -ENOSPC : -EDQUOT;
    }
    if (ends_in(path, ".dribble"))
        return store_part(fd, data, offset, end, offset, offset + DRIBBLE_BYTES);
    if (ends_in(path, ".middle"))
        store_part(fd, data, offset, end, FAULT_OFFSET + FAULT_LENGTH, end);
    else if (!ends_in(path, ".tail") && !ends_in(path, ".late"))
        return store_part(fd, data, offset, end, offset, end);
    store_part(fd, data, offset, end, 0, FAULT_OFFSET);
    return (int)size;
}

static int late_error(const char *path, const struct fuse_file_info *file)
{
    bool writable = (fcntl((int)file->fh, F_GETFL) & O_ACCMODE) != O_RDONLY;

    return writable && ends_in(path, ".late") ? -ENOSPC : 0;
}

static int fs_fsync(const char *path, int data_only, struct fuse_file_info *file)
{
    (void)data_only;
    return late_error(enter(path), file);
}

/* ROMIO closes a new file once while it is still empty. */
static int fs_flush(const char *path, struct fuse_file_info *file)
{
    struct stat status;
    int result = late_error(enter(path), file);

    return fstat((int)file->fh, &status) == 0 && status.st_size > 0 ? result : 0;
}

static int fs_release(const char *path, struct fuse_file_info *file)
{
    note(__func__, path);
    return result_of(close((int)file->fh));
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .init = fs_init,
        .getattr = fs_getattr,
        .statfs = fs_statfs,
        .readdir = fs_readdir,
        .mkdir = fs_mkdir,
        .rmdir = fs_rmdir,
        .unlink = fs_unlink,
        .rename = fs_rename,
        .create = fs_create,
        .open = fs_open,
        .truncate = fs_truncate,
        .read = fs_read,
        .write = fs_write,
        .flush = fs_flush,
        .fsync = fs_fsync,
        .release = fs_release,
    };

    if (argc != 3) {
        fputs("usage: faultfs BACKING MOUNTPOINT\n", stderr);
        return 2;
    }
    backing = open(argv[1], O_RDONLY | O_DIRECTORY);
    if (backing < 0) {
        perror(argv[1]);
        return 1;
    }
    if (getenv("FAULTFS_JOURNAL"))
        journal = open(getenv("FAULTFS_JOURNAL"), O_WRONLY | O_CREAT | O_APPEND, 0600);
    char *arguments[] = { argv[0], "-f", argv[2], NULL };
    return fuse_main(3, arguments, &operations, NULL);
}
