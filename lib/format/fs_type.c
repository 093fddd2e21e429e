#include "format/fs_type.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "format/ascii.h"

static const struct fs_type {
    uint32_t type;
    bool network;
    const char *name;
} types[] = {
    { 0x0000ef53, false, "ext4" },    { 0x58465342, false, "xfs" },
    { 0x9123683e, false, "btrfs" },   { 0x2fc12fc1, false, "zfs" },
    { 0xf2f52010, false, "f2fs" },    { 0x01021994, false, "tmpfs" },
    { 0x858458f6, false, "ramfs" },   { 0x794c7630, false, "overlay" },
    { 0x00004d44, false, "vfat" },    { 0x73717368, false, "squashfs" },
    { 0x00006969, true, "nfs" },      { 0x0bd00bd0, true, "lustre" },
    { 0x47504653, true, "gpfs" },     { 0x19830326, true, "beegfs" },
    { 0x00c36400, true, "ceph" },     { 0xaad7aaea, true, "panfs" },
    { 0x20030528, true, "orangefs" }, { 0x18031977, true, "wekafs" },
    { 0xff534d42, true, "cifs" },     { 0xfe534d42, true, "smb2" },
    { 0x5346414f, true, "afs" },      { 0x6b414653, true, "afs" },
    { 0x01161970, true, "gfs2" },     { 0x7461636f, true, "ocfs2" },
    { 0x01021997, true, "9p" },       { 0x65735546, true, "fuse" },
};

static const struct fs_type *find(long type)
{
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++)
        if (types[i].type == (uint32_t)type)
            return &types[i];
    return NULL;
}

const char *fs_type_name(long type)
{
    const struct fs_type *found = find(type);
    return found ? found->name : NULL;
}

bool fs_type_is_network(long type)
{
    const struct fs_type *found = find(type);
    return found && found->network;
}

bool fs_type_name_is_network(const char *name)
{
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++)
        if (types[i].network && text_starts_with(name, types[i].name))
            return true;
    return false;
}
