#include "load/find/catalog.h"

#include "base/log_directory.h"
#include "base/text.h"
#include "load/read/host_file.h"
#include "load/read/log_file.h"
#include "options/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Deep enough for a site's cluster/user/year/month/day/job/JOB.WORLD. */
enum { DEPTH_MAX = 8, PROBES_MAX = 32 };

/* How far apart the ranks of one launch may seem to start: by two hosts' clocks, and by one. */
enum { HOSTS_APART_MS = 15 * 3600 * 1000, ONE_RANK_APART_MS = 60 * 1000 };

/* The `start` line of a log may come after blank lines, but within this many bytes. */
enum { START_BYTES = 2 * EVENT_LINE_MAX };

struct folder {
    const char *path;
    int depth;
    bool named;
    struct stat status;
};

struct scan {
    struct catalog *catalog;
    const char *job;
    bool every_user;
    struct rank_input witness; /* the file last probed with success */
    ARRAY(struct folder) queue;
    struct map visited; /* by device and inode */
};

static void add_problem(struct catalog *catalog, const char *path, const char *text)
{
    struct job_problem problem = { text_safe(&catalog->arena, path),
                                   arena_strdup(&catalog->arena, text) };
    ARRAY_PUSH(&catalog->problems, problem);
}

bool folder_real_name_parse(const char *folder, struct folder_name *name)
{
    char real[PATH_MAX];
    return folder_name_parse(text_basename(folder), name) ||
           (realpath(folder, real) && folder_name_parse(text_basename(real), name));
}

uint64_t file_identity(const struct stat *status)
{
    return hash_mix(hash_mix(0, status->st_dev), status->st_ino);
}

static bool is_same_launch(const struct origin *a, const struct origin *b)
{
    int64_t apart = llabs(a->started_ms - b->started_ms);
    return !a->started_ms || !b->started_ms ||
           apart <= (a->rank == b->rank ? ONE_RANK_APART_MS : HOSTS_APART_MS);
}

static void add_part(struct scan *scan, const struct origin *origin, struct folder folder,
                     struct catalog_part part)
{
    struct catalog *catalog = scan->catalog;
    struct folder_name name = { 0 };
    folder_real_name_parse(folder.path, &name);
    uint64_t key = hash_mix(hash_text(origin->world, origin->job), (uint64_t)name.clash);
    struct catalog_world *world = map_get(&catalog->by_key, key);
    while (world && !is_same_launch(&world->origin, origin))
        world = world->next_of_same_key;
    if (!world) {
        world = ARENA_NEW(&catalog->arena, struct catalog_world);
        *world = (struct catalog_world){
            .key = key,
            .origin = *origin,
            .folder = folder.path,
            .witness = scan->witness,
            .owner = folder.status.st_uid,
            .next_of_same_key = map_get(&catalog->by_key, key),
        };
        map_put(&catalog->by_key, key, world);
        ARRAY_PUSH(&catalog->worlds, world);
    }
    if (world->named && !folder.named)
        return;
    world->named = folder.named;
    ARRAY_PUSH(&world->parts, part);
}

static bool probe(struct scan *scan, const char *path, bool is_state, struct origin *origin,
                  struct complaint *complaint)
{
    struct input input = { .path = path }, none = { 0 };
    struct host_file host = { 0 };
    struct log_file log = { 0 };
    bool found = is_state ? host_file_open(&host, &input, complaint)
                          : log_file_open(&log, &input, START_BYTES, complaint);
    *origin = is_state ? host.origin : log.origin;
    host_file_free(&host);
    ARRAY_FREE(&log.text);
    if (found)
        scan->witness =
            (struct rank_input){ origin->rank, is_state ? input : none, is_state ? none : input };
    return found;
}

static const char *parent_of(struct arena *arena, const char *path)
{
    int length = (int)(text_basename(path) - path);
    return length ? arena_printf(arena, "%.*s", length > 1 ? length - 1 : 1, path) : ".";
}

/* A file that was mailed may have any name, so its first bytes decide what it is. */
static bool looks_like_state(const char *path)
{
    char start[sizeof "mpiwhy"] = "";
    struct open_input opened;
    if (input_open(&(struct input){ .path = path }, &opened))
        input_read(&opened, start, sizeof start, 0);
    input_close(&opened);
    return memcmp(start, STATE_MAGIC, sizeof start) == 0 || text_ends_with(path, ".state") ||
           text_ends_with(path, ".record");
}

static void scan_file(struct scan *scan, const char *path)
{
    struct complaint complaint = { "" };
    struct origin origin;
    bool is_state = looks_like_state(path);
    if (!probe(scan, path, is_state, &origin, &complaint)) {
        bool is_compressed = rank_file_name_is_compressed(text_basename(path));
        add_problem(scan->catalog, path, is_compressed ? COMPRESSED_COMPLAINT : complaint.text);
        return;
    }
    struct folder folder = { parent_of(&scan->catalog->arena, path), .named = true };
    stat(folder.path, &folder.status);
    add_part(scan, &origin, folder,
             (struct catalog_part){ path, .log_rank = is_state ? -1 : origin.rank });
}

/* Spares a look into every old job when one job is wanted. */
static bool may_hold_job(const char *name, const char *job)
{
    struct folder_name parsed;
    return !job || !folder_name_parse(name, &parsed) || strncmp(name, job, parsed.job_length) == 0;
}

/* In a sticky folder anyone may have put a job, or a link to one. */
static bool is_strangers(const struct scan *scan, mode_t parent_mode, const char *path)
{
    struct stat status;
    return (parent_mode & S_ISVTX) && lstat(path, &status) == 0 && status.st_uid != 0 &&
           status.st_uid != geteuid() && (!scan->every_user || S_ISLNK(status.st_mode));
}

static void queue_subfolder(struct scan *scan, struct folder folder, const struct dirent *entry)
{
    bool may_be_folder =
        entry->d_type == DT_DIR || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
    if (!may_be_folder || entry->d_name[0] == '.' || folder.depth >= DEPTH_MAX ||
        !may_hold_job(entry->d_name, scan->job))
        return;
    folder.path = arena_printf(&scan->catalog->arena, "%s/%s", folder.path, entry->d_name);
    folder.depth++;
    if (!is_strangers(scan, folder.status.st_mode, folder.path))
        ARRAY_PUSH(&scan->queue, folder);
}

/* What a few of a folder's files say. A stray file from another job must not decide. */
struct verdict {
    struct origin origin;
    int lead; /* files for `origin`, less those against */
    bool found, settled;
    int probes;
    const char *failed_path;
    struct complaint failure;
};

static void probe_entry(struct scan *scan, struct folder folder, const char *name, bool is_state,
                        struct verdict *verdict)
{
    const char *path = arena_printf(&scan->catalog->arena, "%s/%s", folder.path, name);
    struct origin origin;
    bool is_plain =
        !rank_file_name_is_compressed(name) || complain(&verdict->failure, COMPRESSED_COMPLAINT);
    verdict->probes += is_plain;
    if (!is_plain || !probe(scan, path, is_state, &origin, &verdict->failure)) {
        verdict->failed_path = verdict->failed_path ? verdict->failed_path : path;
        return;
    }
    struct folder_name expected;
    verdict->settled =
        folder_name_parse(text_basename(folder.path), &expected) && expected.world == origin.world;
    if (verdict->settled || verdict->lead == 0)
        verdict->origin = origin;
    verdict->lead += verdict->origin.world == origin.world ? 1 : -1;
    verdict->found = true;
}

static bool first_visit(struct scan *scan, DIR *listing, struct stat *status)
{
    size_t visited = scan->visited.count;
    return fstat(dirfd(listing), status) != 0 ||
           map_number(&scan->visited, file_identity(status)) == visited;
}

static void scan_folder(struct scan *scan, struct folder folder)
{
    bool follows = !scan->catalog->skips_links || folder.depth == 0;
    int descriptor =
        open(folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW));
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!listing) {
        scan->catalog->closed_folders += folder.named && folder.depth > 0 && errno == EACCES;
        if (folder.named && folder.depth == 0)
            add_problem(scan->catalog, folder.path,
                        arena_printf(&scan->catalog->arena, "cannot be read: %s", strerror(errno)));
        return;
    }
    struct verdict verdict = { 0 };
    bool wanted = first_visit(scan, listing, &folder.status);
    for (const struct dirent *entry = NULL; wanted && (entry = readdir(listing));) {
        struct rank_file_name name;
        if (rank_file_name_parse(entry->d_name, &name) ||
            rank_file_name_is_compressed(entry->d_name))
            probe_entry(scan, folder, entry->d_name, name.is_state, &verdict);
        else
            queue_subfolder(scan, folder, entry);
        wanted = !verdict.settled && verdict.probes < PROBES_MAX;
    }
    closedir(listing);
    if (verdict.found)
        add_part(scan, &verdict.origin, folder,
                 (struct catalog_part){ folder.path, .is_folder = true,
                                        .depth = folder.named ? folder.depth : 0,
                                        .identity = file_identity(&folder.status) });
    else if (verdict.failed_path && folder.named)
        add_problem(scan->catalog, verdict.failed_path, verdict.failure.text);
}

static void scan_queue(struct scan *scan)
{
    for (size_t i = 0; i < scan->queue.count; i++) {
        if (scan->catalog->progress && scan->queue.items[i].named)
            scan->catalog->progress(i, scan->queue.count, scan->catalog->context);
        scan_folder(scan, scan->queue.items[i]);
    }
    scan->queue.count = 0;
}

/* The worlds that a job spawned lie beside its own folder. */
static void scan_beside(struct scan *scan, const char *folder)
{
    const char *asked = scan->job;
    for (size_t i = 0, count = scan->catalog->worlds.count; i < count; i++) {
        const struct catalog_world *world = scan->catalog->worlds.items[i];
        if (world->folder != folder)
            continue;
        struct folder_name name;
        bool plain = folder_name_parse(text_basename(folder), &name);
        const char *parent = plain ? parent_of(&scan->catalog->arena, folder)
                                   : arena_printf(&scan->catalog->arena, "%s/..", folder);
        scan->job = world->origin.job;
        ARRAY_PUSH(&scan->queue, (struct folder){ parent, .depth = DEPTH_MAX - 1 });
        scan_queue(scan);
    }
    scan->job = asked;
}

static const char *without_end_slashes(struct arena *arena, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return arena_printf(arena, "%.*s", (int)length, path);
}

static int count_components(const char *path)
{
    int count = 0;
    for (; *path; path++)
        count += *path != '/' && (path[1] == '/' || !path[1]);
    return count;
}

static void queue_directories(struct scan *scan, const char *pattern)
{
    log_directories found = { 0 };
    int depth = count_components(pattern + directory_fixed_length(pattern));
    log_directory_find(pattern, scan->job, scan->every_user, &scan->catalog->arena, &found);
    for (size_t i = 0; i < found.count; i++)
        ARRAY_PUSH(&scan->queue, (struct folder){ found.items[i], depth, .named = true });
    ARRAY_FREE(&found);
}

void catalog_scan(struct catalog *catalog, const struct load_request *request)
{
    catalog->job = request->job ? without_end_slashes(&catalog->arena, request->job) : NULL;
    struct scan scan = { catalog, .job = catalog->job ? text_basename(catalog->job) : NULL };
    scan.every_user = request->every_user;
    ARRAY(const char *) folders = { 0 };
    for (size_t i = 0; i < request->path_count; i++) {
        const char *path = without_end_slashes(&catalog->arena, request->paths[i]);
        struct stat status;
        if (path[directory_fixed_length(path)]) {
            queue_directories(&scan, path);
        } else if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)) {
            scan_file(&scan, path);
        } else {
            ARRAY_PUSH(&scan.queue, (struct folder){ path, .named = true });
            ARRAY_PUSH(&folders, path);
        }
    }
    scan_queue(&scan);
    for (size_t i = 0; i < folders.count; i++)
        scan_beside(&scan, folders.items[i]);
    lineage_trace(catalog);

    ARRAY_FREE(&folders);
    ARRAY_FREE(&scan.queue);
    map_free(&scan.visited);
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->worlds.count; i++) {
        ARRAY_FREE(&catalog->worlds.items[i]->parts);
        ARRAY_FREE(&catalog->worlds.items[i]->family);
    }
    ARRAY_FREE(&catalog->worlds);
    ARRAY_FREE(&catalog->problems);
    map_free(&catalog->by_key);
    arena_free(&catalog->arena);
}

static bool is_called(const struct catalog_world *world, const char *job)
{
    return strcmp(world->origin.job, job) == 0 ||
           strcmp(text_basename(world->folder), text_basename(job)) == 0;
}

static void explain_none(const struct catalog *catalog, const struct load_request *request,
                         struct strbuf *error)
{
    if (catalog->problems.count) {
        strbuf_printf(error, "%s %s", catalog->problems.items[0].path,
                      catalog->problems.items[0].text);
        return;
    }
    char *text = xasprintf("no logs%s%s in %s%s", request->job ? " of job " : "",
                           request->job ? request->job : "",
                           request->path_count ? request->paths[0] : "no folder",
                           request->path_count > 1 ? " or the other paths" : "");
    text_add_safe(error, text, strlen(text));
    free(text);
}

const struct catalog_world *catalog_pick(const struct catalog *catalog,
                                         const struct load_request *request, struct strbuf *error)
{
    const struct catalog_world *newest = NULL;
    for (size_t i = 0; i < catalog->worlds.count; i++) {
        const struct catalog_world *world = catalog->worlds.items[i];
        if (!world->named || (catalog->job && !is_called(world, catalog->job)))
            continue;
        if (!newest || world->root->origin.started_ms >= newest->origin.started_ms)
            newest = world->root;
    }
    if (!newest)
        explain_none(catalog, request, error);
    return newest;
}
