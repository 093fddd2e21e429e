#include "record/store_mount.h"

#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "format/fs_type.h"

static bool names_fuse(const char *name)
{
    return name && strncmp(name, "fuse", strlen("fuse")) == 0;
}

bool store_mount_is_local(long type)
{
    return fs_type_name(type) && !fs_type_is_network(type);
}

bool store_mount_is_fuse(long type)
{
    return names_fuse(fs_type_name(type));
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
            fuse = names_fuse(entry.mnt_type);
        }
    }
    endmntent(mounts);
    return fuse;
}
