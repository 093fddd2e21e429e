/* What a file system's statfs type says about it. */
#ifndef MPIWHY_FORMAT_FS_TYPE_H
#define MPIWHY_FORMAT_FS_TYPE_H

#include <stdbool.h>

/* "ext4", "lustre"; NULL for a type that is not known. */
const char *fs_type_name(long type);

/* Whether other hosts may share it, each with a cache of its own. FUSE counts as such. */
bool fs_type_is_network(long type);

/* For a type in the table of mounts, such as "nfs4" or "fuse.glusterfs". */
bool fs_type_name_is_network(const char *name);

#endif
