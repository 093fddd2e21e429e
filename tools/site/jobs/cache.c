#include "site/jobs/cache.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { UNUSED_SECONDS = 30 * 24 * 3600, HASH_DIGITS = 16, LINE_START = 2 * (HASH_DIGITS + 1) };

static const char PREFIX[] = "jobs-";

/* Under sudo, the home may be another user's. */
static bool make_own_folder(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

static const char *find_folder(struct arena *arena)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    struct stat status;
    if (!base || *base != '/') {
        if (!home || stat(home, &status) != 0 || status.st_uid != geteuid())
            return NULL;
        base = arena_printf(arena, "%s/.cache", home);
    }
    const char *folder = arena_printf(arena, "%s/mpiwhy", base);
    return make_own_folder(base) && make_own_folder(folder) ? folder : NULL;
}

static uint64_t hash_paths(const struct load_request *request)
{
    uint64_t hash = 0;
    char real[PATH_MAX];
    for (size_t i = 0; i < request->path_count; i++)
        hash += hash_text(0, realpath(request->paths[i], real));
    return hash;
}

/* A line is "KEY CHECK JSON". Two hosts that append to one file may tear each other's. */
static void index_lines(struct cache *cache)
{
    for (char *line = cache->text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        cache->line_count++;
        if (end - line > LINE_START &&
            strtoull(line + HASH_DIGITS, NULL, 16) == hash_text(0, line + LINE_START))
            map_put(&cache->lines, strtoull(line, NULL, 16), line);
    }
}

static void read_lines(struct cache *cache)
{
    struct open_input input;
    if (!input_open(&(struct input){ .path = cache->path }, &input))
        return;
    cache->text = xcalloc(input.size + 1, 1);
    input_read(&input, cache->text, input.size, 0);
    for (size_t i = 0; i < input.size; i++)
        cache->text[i] = (char)(cache->text[i] ? cache->text[i] : '\n');
    input_close(&input);
    index_lines(cache);
}

void cache_open(struct cache *cache, const struct load_request *request)
{
    struct stat self;
    *cache = (struct cache){ .file = -1 };
    cache->folder = stat("/proc/self/exe", &self) == 0 ? find_folder(&cache->arena) : NULL;
    if (!cache->folder)
        return;
    cache->build = hash_bytes((uint64_t)self.st_size, &self.st_mtim, sizeof self.st_mtim);
    cache->path =
        arena_printf(&cache->arena, "%s/%s%016" PRIx64, cache->folder, PREFIX, hash_paths(request));
    read_lines(cache);
    cache->file = open(cache->path,
                       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    futimens(cache->file, NULL);
}

static uint64_t key_of(const struct cache *cache, const struct summary *summary)
{
    return hash_mix(cache->build, summary->files.stamp);
}

bool cache_get(const struct cache *cache, struct summary *summary, struct arena *arena)
{
    const char *line = map_get(&cache->lines, key_of(cache, summary));
    json_t *object = line ? json_loads(line + LINE_START, 0, NULL) : NULL;
    struct summary found = *summary;
    bool is_found = object && summary_from_json(&found, object, arena);
    json_decref(object);
    if (is_found)
        *summary = found;
    return is_found;
}

/* At once, so that an interrupted run has not been in vain. */
void cache_add(const struct cache *cache, const struct summary *summary)
{
    if (cache->file < 0)
        return;
    json_t *object = summary_to_json(summary);
    char *text = json_dumps(object, JSON_COMPACT);
    char *line = xasprintf("%016" PRIx64 " %016" PRIx64 " %s\n", key_of(cache, summary),
                           hash_text(0, text), text ? text : "");
    (void)!write(cache->file, line, strlen(line));
    free(line);
    free(text);
    json_decref(object);
}

static void keep_only(struct cache *cache, const struct summary *jobs, size_t count)
{
    char *path = arena_printf(&cache->arena, "%s.XXXXXX", cache->path);
    FILE *stream = fdopen(mkostemp(path, O_CLOEXEC), "w");
    if (!stream)
        return;
    free(cache->text);
    cache->text = NULL;
    map_free(&cache->lines);
    read_lines(cache);
    for (size_t i = 0; i < count; i++) {
        const char *line = map_get(&cache->lines, key_of(cache, &jobs[i]));
        if (line)
            fprintf(stream, "%s\n", line);
    }
    if (fclose(stream) != 0 || rename(path, cache->path) != 0)
        unlink(path);
}

static void remove_unused_files(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    struct stat status;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        if (text_starts_with(entry->d_name, PREFIX) &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            time(NULL) - status.st_mtime > UNUSED_SECONDS)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

void cache_close(struct cache *cache, const struct summary *jobs, size_t count)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        used += map_get(&cache->lines, key_of(cache, &jobs[i])) != NULL;
    if (cache->file >= 0) {
        close(cache->file);
        if (cache->line_count > used + used / 4)
            keep_only(cache, jobs, count);
        remove_unused_files(cache->folder);
    }
    free(cache->text);
    map_free(&cache->lines);
    arena_free(&cache->arena);
}
