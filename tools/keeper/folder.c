#include "keeper/folder.h"

#include "base/alloc.h"
#include "load/read/host_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CLASHES_MAX = 10000, KEEPERS_MAX = 4096 };

static int close_after(int descriptor, int result)
{
    int error = errno;

    close(descriptor);
    errno = error;
    return result;
}

/* The directory's owner may have put a folder of their own in its place. */
static int open_folder(const struct folder *folder)
{
    struct stat status;
    int at = open(folder->path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (at < 0 || (fstat(at, &status) == 0 && status.st_uid == folder->owner))
        return at;
    errno = ENOENT;
    return close_after(at, -1);
}

/* O_NONBLOCK, lest someone has put a FIFO there. */
int folder_open(const struct folder *folder, const char *name, int flags)
{
    int at = open_folder(folder);
    if (at < 0)
        return -1;
    mode_t mode = folder->sharing.has_group && !folder->sharing.error ? 0640 : 0600;
    int file = openat(at, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode);

    if (file >= 0 && (flags & O_CREAT))
        fchmod(file, mode);
    return close_after(at, file);
}

void folder_remove(const struct folder *folder, const char *name)
{
    int at = open_folder(folder);
    close_after(at, unlinkat(at, name, 0));
}

int folder_rename(const struct folder *from, const char *old_name, const struct folder *to,
                  const char *new_name)
{
    int source = open_folder(from), target = open_folder(to);
    int error =
        source < 0 || target < 0 || renameat(source, old_name, target, new_name) ? errno : 0;
    return close_after(source, close_after(target, error));
}

int write_whole(int file, const char *bytes, size_t length, size_t offset)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = pwrite(file, bytes + done, length - done, (off_t)(offset + done));
        if (count <= 0)
            return count ? errno : EIO;
        done += (size_t)count;
    }
    /* Network file systems send the bytes, and report their failure, at any close. */
    return close(dup(file)) == 0 ? 0 : errno;
}

static bool holds_other_launch(const struct folder *folder, const struct state_header *rank)
{
    char *path = xasprintf("%s/%s", folder->path, folder->host_file);
    struct host_file file = { 0 };

    host_file_open(&file, &(struct input){ .path = path }, &(struct complaint){ "" });
    size_t at = host_file_find(&file, rank->rank);
    const struct state_header *found =
        at < file.records.count ? &file.records.items[at].header : NULL;
    bool is_other = found && found->rank == rank->rank &&
                    (found->started_ms != rank->started_ms || found->pid != rank->pid);
    host_file_free(&file);
    free(path);
    return is_other;
}

/* EEXIST if the folder is another launch's. */
static int create_host_file(struct folder *folder, const struct state_header *rank)
{
    for (int keeper = 1; keeper < KEEPERS_MAX; keeper++) {
        char suffix[16] = "";
        if (keeper > 1)
            snprintf(suffix, sizeof suffix, ".%d", keeper);
        snprintf(folder->host_file, sizeof folder->host_file, "host-%.*s%s.record",
                 (int)strcspn(rank->host, "/"), rank->host, suffix);

        int file = folder_open(folder, folder->host_file, O_WRONLY | O_CREAT | O_EXCL);
        if (file >= 0)
            return close_after(file, 0);
        if (errno != EEXIST)
            return errno;
        if (holds_other_launch(folder, rank))
            break;
    }
    return EEXIST;
}

char *folder_name_of(const struct state_header *rank)
{
    return xasprintf("%.56s.%016" PRIx64, rank->job, rank->world);
}

int folder_create(struct folder *folder, const char *directory, const struct state_header *rank,
                  bool job_is_given)
{
    char *name = folder_name_of(rank);
    int error = EEXIST;

    folder->world = rank->world;
    for (int clash = 0; error == EEXIST && clash < CLASHES_MAX; clash++) {
        char suffix[16] = "";
        if (clash)
            snprintf(suffix, sizeof suffix, ".%d", clash);
        snprintf(folder->job, sizeof folder->job, "%.56s%s", rank->job, job_is_given ? "" : suffix);
        bool fits = snprintf(folder->path, sizeof folder->path, "%s/%s%s", directory, name,
                             suffix) < (int)sizeof folder->path;
        error = fits ? log_directory_make_folder(folder->path, &folder->sharing, &folder->owner)
                     : ENAMETOOLONG;
        error = error ? error : create_host_file(folder, rank);
    }
    free(name);
    return error;
}
