#include "system/mounts.h"

#include <string.h>

#include "system/kernel_file.h"

struct search {
    const char *path;
    struct mount *best;
};

/* A blank in a name is written as \040. Returns the next word. */
static const char *take_word(const char *line, char *word, size_t size)
{
    size_t length = 0;

    for (; *line && *line != ' '; line++) {
        char next = *line;
        if (next == '\\' && line[1] && line[2] && line[3]) {
            next = (char)((line[1] - '0') * 64 + (line[2] - '0') * 8 + line[3] - '0');
            line += 3;
        }
        if (length + 1 < size)
            word[length++] = next;
    }
    word[length] = '\0';
    return line + (*line == ' ');
}

static void consider(const char *line, void *context)
{
    struct search *search = context;
    struct mount mount;

    line = take_word(line, mount.source, sizeof mount.source);
    line = take_word(line, mount.folder, sizeof mount.folder);
    take_word(line, mount.type, sizeof mount.type);

    size_t length = strlen(mount.folder);
    if (length >= strlen(search->best->folder) &&
        strncmp(mount.folder, search->path, length) == 0 &&
        (length == 1 || search->path[length] == '/' || !search->path[length]))
        *search->best = mount;
}

bool mount_find(const char *path, struct mount *mount)
{
    mount->folder[0] = '\0';
    kernel_file_lines("/proc/self/mounts", consider, &(struct search){ path, mount });
    return mount->folder[0];
}
