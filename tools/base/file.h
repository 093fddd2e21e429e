/* Opens and locks files, and makes directories, whose names come from outside. */
#ifndef MPIWHY_BASE_FILE_H
#define MPIWHY_BASE_FILE_H

#include <stdint.h>
#include <sys/stat.h>

/* Opens a regular file for reading, and never blocks on a pipe. Returns -1 with errno set; for
 * anything but a regular file that is EINVAL. */
int file_open(const char *path, struct stat *status);

/* What errno means after file_open. */
const char *file_error(int error);

/* As mkdir -p. Returns 0 or an errno value. */
int file_make_directories(const char *directory);

/* These let a reader learn whether a file's writer still lives. Locks on a network file system may
 * not reach other hosts, so a free one counts only through the mount that it was taken on. */

/* Holds a lock until the file is closed. Returns a name for the mount, or 0 if there is no lock. */
uint64_t file_lock_take(int file);

enum file_lock { FILE_LOCK_HELD, FILE_LOCK_RELEASED, FILE_LOCK_UNKNOWN };

/* `mount` is what the writer got from file_lock_take. */
enum file_lock file_lock_test(int file, uint64_t mount);

#endif
