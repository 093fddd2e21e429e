#include "load/symbols/container.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/strbuf.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINKS_MAX = 40, SIF_ENTRIES_MAX = 1024 };

/* Places in a SIF file's header, and in each entry of its table. */
enum { SIF_MAGIC_AT = 32, SIF_COUNT_AT = 88, SIF_TABLE_AT = 96 };
enum { ENTRY_BYTES = 585, ENTRY_OFFSET_AT = 17, ENTRY_ROLE_AT = 205 };
enum { TYPE_PARTITION = 0x4004, ROLE_SYSTEM = 2 };

struct container {
    int squashfs; /* -1 for a sandbox */
    char offset[24];
    bool lacks_unsquashfs;
};

static uint64_t number_at(int file, uint64_t offset, size_t bytes)
{
    uint64_t number = 0;
    return pread(file, &number, bytes, (off_t)offset) == (ssize_t)bytes ? le64toh(number) : 0;
}

static bool has_magic(int file, uint64_t offset, const char *magic)
{
    char found[16] = "";
    return pread(file, found, strlen(magic), (off_t)offset) > 0 && strcmp(found, magic) == 0;
}

static bool find_squashfs(int image, uint64_t *offset)
{
    uint64_t count =
        has_magic(image, SIF_MAGIC_AT, "SIF_MAGIC") ? number_at(image, SIF_COUNT_AT, 8) : 0;
    *offset = 0;
    for (uint64_t i = 0; !*offset && i < count && i < SIF_ENTRIES_MAX; i++) {
        uint64_t entry = number_at(image, SIF_TABLE_AT, 8) + i * ENTRY_BYTES;
        if (number_at(image, entry, 4) == TYPE_PARTITION &&
            number_at(image, entry + ENTRY_ROLE_AT, 4) == ROLE_SYSTEM)
            *offset = number_at(image, entry + ENTRY_OFFSET_AT, 8);
    }
    return has_magic(image, *offset, "hsqs");
}

/* Apptainer brings one, which need not be on the path. */
static bool start_unsquashfs(char **words, int image, int output, pid_t *child)
{
    static const char *const programs[] = { "/usr/libexec/apptainer/bin/unsquashfs", "unsquashfs",
                                            "/usr/sbin/unsquashfs" };
    posix_spawn_file_actions_t actions;
    bool started = false;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, image, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    for (size_t i = 0; !started && i < COUNT_OF(programs); i++)
        started = posix_spawnp(child, programs[i], &actions, NULL, words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

/* Returns a file in memory with what it printed, or -1. */
static int unsquashfs(struct container *container, const char *const options[3], const char *path)
{
    const char *words[] = { "unsquashfs", "-offset",  container->offset, options[0],
                            options[1],   options[2], "-no-wildcards",   "/dev/stdin",
                            path,         NULL };
    int output = memfd_create("unpacked", MFD_CLOEXEC), status = 0;
    pid_t child;

    if (output < 0)
        return -1;
    bool started = start_unsquashfs((char **)words, container->squashfs, output, &child);
    container->lacks_unsquashfs |= !started;
    while (started && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (started && status == 0 && lseek(output, 0, SEEK_CUR) > 0)
        return output;
    close(output);
    return -1;
}

static int unpack(struct container *container, const char *path)
{
    return unsquashfs(container, (const char *[]){ "-cat", "-processors", "2" }, path);
}

static ssize_t read_link(struct container *container, const char *path, char target[PATH_MAX])
{
    if (container->squashfs < 0)
        return readlink(path, target, PATH_MAX);
    int depth = 0;
    for (const char *at = path; *at; at++)
        depth += *at == '/';
    char *levels = xasprintf("%d", depth), *mark = xasprintf(" squashfs-root%s -> ", path);
    int listing = unsquashfs(container, (const char *[]){ "-ll", "-max-depth", levels }, path);
    char text[4 * PATH_MAX] = "";
    const char *line = pread(listing, text, sizeof text - 1, 0) > 0 ? strstr(text, mark) : NULL;
    size_t length = line ? strcspn(line + strlen(mark), "\n") % PATH_MAX : 0;

    if (line)
        memcpy(target, line + strlen(mark), length);
    if (listing >= 0)
        close(listing);
    free(levels);
    free(mark);
    return (ssize_t)length;
}

/* Follows links as the container would: an absolute one starts at the top, and none leaves it.
 */
static bool resolve(struct container *container, const char *path, struct strbuf *found)
{
    char *rest = xstrdup(path), target[PATH_MAX];
    size_t root = found->length;
    int links = 0;

    for (const char *at = rest; links <= LINKS_MAX && *(at += strspn(at, "/"));) {
        size_t length = strcspn(at, "/"), before = found->length;
        if (length == 2 && strncmp(at, "..", 2) == 0 && before > root)
            strbuf_truncate(found, (size_t)(strrchr(found->text, '/') - found->text));
        else if (strncmp(at, "..", length) != 0)
            strbuf_printf(found, "/%.*s", (int)length, at);
        at += length;
        ssize_t size = found->length > before ? read_link(container, found->text, target) : 0;
        if (size > 0) {
            char *longer = xasprintf("%.*s%s", (int)size, target, at);
            strbuf_truncate(found, *target == '/' ? root : before);
            free(rest);
            at = rest = longer;
            links++;
        }
    }
    free(rest);
    return links <= LINKS_MAX;
}

static int open_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? file_open(path, &status) : -1;
}

int container_open(const char *image, const char *path)
{
    struct container container = { .squashfs = open_regular(image) };
    struct strbuf found = { 0 };
    uint64_t offset;
    int descriptor = -1;

    if (container.squashfs < 0) {
        strbuf_add(&found, image);
        descriptor = resolve(&container, path, &found) ? open_regular(found.text) : -1;
    } else if (*path == '/' && find_squashfs(container.squashfs, &offset)) {
        snprintf(container.offset, sizeof container.offset, "%llu", (unsigned long long)offset);
        /* It follows only some links by itself. */
        descriptor = unpack(&container, path);
        if (descriptor < 0 && resolve(&container, path, &found) && found.length &&
            strcmp(found.text, path) != 0)
            descriptor = unpack(&container, found.text);
    }
    if (container.squashfs >= 0)
        close(container.squashfs);
    strbuf_free(&found);
    errno = container.lacks_unsquashfs ? ENOEXEC : ENOENT;
    return descriptor;
}
