/* Lets a reader learn whether a file's writer still lives. Locks on a network file system may not
 * reach other hosts, so a free one counts only through the mount that it was taken on. */
#ifndef MPIWHY_BASE_FILE_LOCK_H
#define MPIWHY_BASE_FILE_LOCK_H

#include <stdint.h>

/* Holds a lock until the file is closed. Returns a name for the mount, or 0 if there is no lock. */
uint64_t file_lock_take(int file);

enum file_lock { FILE_LOCK_HELD, FILE_LOCK_RELEASED, FILE_LOCK_UNKNOWN };

/* `mount` is what the writer got from file_lock_take. */
enum file_lock file_lock_test(int file, uint64_t mount);

#endif
