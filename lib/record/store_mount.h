/* What kind of storage the log directory is on. */
#ifndef MPIWHY_RECORD_STORE_MOUNT_H
#define MPIWHY_RECORD_STORE_MOUNT_H

#include <stdbool.h>

/* These two take a statfs type. One that is not known to be local is taken not to be. */
bool store_mount_is_local(long type);
bool store_mount_is_fuse(long type);

/* Goes by the text of `path` and the table of mounts in the file `table`, so it cannot hang on the
 * path's storage, and does not see through symbolic links. */
bool store_mount_is_listed_as_fuse(const char *table, const char *path);

#endif
