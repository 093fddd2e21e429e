#include "record/store_mount.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Not in the headers of older kernels, or of any. */
static const uint32_t FUSE_TYPE = 0x65735546;
#define XFS_TYPE 0x58465342
#define ZFS_TYPE 0x2fc12fc1

bool store_mount_is_local(long type)
{
    switch ((uint32_t)type) {
    case EXT4_SUPER_MAGIC:
    case XFS_TYPE:
    case ZFS_TYPE:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

bool store_mount_is_fuse(long type)
{
    return (uint32_t)type == FUSE_TYPE;
}

static bool holds(const char *mount, const char *path)
{
    size_t length = strlen(mount);
    return strncmp(mount, path, length) == 0 &&
           (length == 1 || path[length] == '/' || path[length] == '\0');
}

bool store_mount_is_listed_as_fuse(const char *table, const char *path)
{
    FILE *mounts = setmntent(table, "re");
    if (!mounts)
        return false;
    bool fuse = false;
    size_t longest = 0;
    struct mntent entry;
    char strings[PATH_MAX];
    while (getmntent_r(mounts, &entry, strings, sizeof strings)) {
        if (strlen(entry.mnt_dir) >= longest && holds(entry.mnt_dir, path)) {
            longest = strlen(entry.mnt_dir);
            fuse = strncmp(entry.mnt_type, "fuse", strlen("fuse")) == 0;
        }
    }
    endmntent(mounts);
    return fuse;
}
