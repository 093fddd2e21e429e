/* Where a file is mounted, by the kernel's table: that cannot hang as the file system can.
 * Async-signal-safe; errno is not preserved. */
#ifndef MPIWHY_SYSTEM_MOUNTS_H
#define MPIWHY_SYSTEM_MOUNTS_H

#include <stdbool.h>

struct mount {
    char folder[256];
    char source[128]; /* "server:/export" */
    char type[32];
};

/* `path` is absolute, and its links are not followed. */
bool mount_find(const char *path, struct mount *mount);

#endif
