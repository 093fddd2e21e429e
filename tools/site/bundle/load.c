/* From a bundle to the job model. Its manifest is trusted no more than a record is. */
#include "site/bundle/bundle.h"

#include "base/text.h"
#include "load/read/assemble.h"
#include "model/status.h"

#include <limits.h>
#include <string.h>

enum { MANIFEST_BYTES_MAX = 128 << 20, INLINED_MAX = 64, PROBLEMS_MAX = 1000 };

static bool is_below(int value, int end)
{
    return value >= 0 && value < end;
}

static bool restore_place(struct symbols *symbols, struct symbols_object *object, json_t *entry)
{
    json_t *offset, *frames, *frame, *function_offset;
    size_t index;
    struct place places[INLINED_MAX] = { 0 };
    if (json_unpack(entry, "{s:o, s:o}", "offset", &offset, "frames", &frames) != 0 ||
        !is_below((int)json_array_size(frames) - 1, INLINED_MAX))
        return false;
    json_array_foreach (frames, index, frame) {
        struct place *place = &places[index];
        int owner, language, binary;
        if (json_unpack(frame, "{s?s, s:o, s?s, s:i, s:i, s?s, s:i, s:i}", "function",
                        &place->function, "function_offset", &function_offset, "file", &place->file,
                        "line", &place->line, "owner", &owner, "package", &place->package,
                        "language", &language, "binary", &binary) != 0 ||
            !is_below(place->line, INT_MAX - SOURCE_LINES) || !is_below(owner, OWNER_MPIWHY + 1) ||
            !is_below(binary, BINARY_MISSING + 1))
            return false;
        place->offset = json_hex_value(offset);
        place->function_offset = json_hex_value(function_offset);
        place->owner = (enum place_owner)owner;
        place->language = (enum place_language)language; /* only ever compared */
        place->binary = (enum place_binary)binary;
    }
    symbols_restore(symbols, object, places, json_array_size(frames));
    return true;
}

static bool restore_symbols(struct symbols *symbols, const json_t *manifest)
{
    size_t i, k;
    json_t *entry, *list, *place;
    json_array_foreach (json_object_get(manifest, "quotes"), i, entry) {
        const char *file;
        int line, edited;
        if (json_unpack(entry, "{s:s, s:i, s:b, s:o}", "file", &file, "line", &line, "edited",
                        &edited, "lines", &list) != 0)
            return false;
        struct source_quote quote = { .edited = edited };
        for (k = 0; k < SOURCE_LINES; k++)
            quote.lines[k] = json_string_value(json_array_get(list, k));
        symbols_restore_quote(symbols, file, line, &quote);
    }
    json_array_foreach (json_object_get(manifest, "binaries"), i, entry) {
        const char *path, *build_id;
        if (json_unpack(entry, "{s:s, s:s, s:o}", "path", &path, "build_id", &build_id, "places",
                        &list) != 0)
            return false;
        json_array_foreach (list, k, place)
            if (!restore_place(symbols, symbols_object(symbols, path, build_id), place))
                return false;
    }
    return true;
}

struct lister {
    const struct bundle *bundle;
    struct job_input input;
    struct map by_number; /* in the latest world */
    size_t room;          /* for the ranks that the files claim */
};

/* A file keeps the path that it had, for the report's sake, but is read from memory. */
static bool list_file(struct lister *lister, struct world_input *world, json_t *entry)
{
    const char *name, *path, *kind, *list;
    struct rankset ranks = { 0 };
    const struct bundle_file *file = NULL;
    if (json_unpack(entry, "{s:s, s:s, s:s, s:s}", "name", &name, "path", &path, "kind", &kind,
                    "ranks", &list) == 0)
        file = bundle_find(lister->bundle, name);
    bool is_listed = file && rankset_parse(&ranks, list) && ranks.count <= lister->room &&
                     ranks.count <= 1 + file->size / sizeof(struct state_header);
    struct input input = { 0 };
    if (is_listed) {
        lister->room -= ranks.count;
        input = (struct input){ arena_strdup(&lister->input.arena, path), file->bytes, file->size };
    }
    for (int number = rankset_first(&ranks); is_listed && number >= 0;
         number = rankset_next(&ranks, number)) {
        size_t index = map_number(&lister->by_number, (uint64_t)number);
        if (index == world->ranks.count)
            ARRAY_PUSH(&world->ranks, (struct rank_input){ .number = number });
        struct rank_input *rank = &world->ranks.items[index];
        *(strcmp(kind, "log") == 0 ? &rank->log : &rank->state) = input;
    }
    rankset_free(&ranks);
    return is_listed;
}

static bool list_world(struct lister *lister, json_t *entry)
{
    struct job_input *input = &lister->input;
    struct world_input world = { 0 };
    json_t *key, *parent_comm, *files;
    if (json_unpack(entry, "{s:s, s:o, s:i, s:o, s:o}", "folder", &world.folder, "key", &key,
                    "parent", &world.parent, "parent_comm", &parent_comm, "files", &files) != 0 ||
        !(input->worlds.count ? is_below(world.parent, (int)input->worlds.count)
                              : world.parent == -1))
        return false;
    world.folder = arena_strdup(&input->arena, world.folder);
    world.key = json_hex_value(key);
    world.parent_comm = json_hex_value(parent_comm);
    bool is_listed = true;
    for (size_t i = 0; is_listed && i < json_array_size(files); i++)
        is_listed = list_file(lister, &world, json_array_get(files, i));
    map_free(&lister->by_number);
    ARRAY_SORT(&world.ranks, rank_input_compare);
    ARRAY_PUSH(&input->worlds, world);
    return is_listed;
}

/* What watching the ranks told when the bundle was made. */
static void restore_life(struct job *job, struct world *world, const json_t *entry)
{
    enum { ALIVE, MOVED, STALE, DAMAGED, SETS };
    static const char *const KEYS[SETS] = { "alive", "moved", "stale", "damaged" };
    struct rankset sets[SETS] = { 0 };
    for (size_t i = 0; i < SETS; i++)
        if (json_is_string(json_object_get(entry, KEYS[i])))
            rankset_parse(&sets[i], json_string_value(json_object_get(entry, KEYS[i])));
    for (struct rank *rank = world->ranks; rank < world->ranks + world->size; rank++) {
        rank->damaged |= rankset_has(&sets[DAMAGED], rank->number);
        if (rank->life == RANK_NO_STATE)
            continue;
        rank->moved = rankset_has(&sets[MOVED], rank->number);
        rank->stale = rankset_has(&sets[STALE], rank->number);
        if (rankset_has(&sets[ALIVE], rank->number)) {
            rank->life = RANK_ALIVE;
            rank->unseen_seconds = 0;
            job->running = true;
        }
    }
    for (size_t i = 0; i < SETS; i++)
        rankset_free(&sets[i]);
}

/* The first files' problems come first. The copies have none, unless they have been tampered with.
 */
static void restore_problems(struct job *job, const json_t *manifest)
{
    const json_t *problems = json_object_get(manifest, "problems");
    json_int_t count = json_integer_value(json_object_get(manifest, "problem_count"));
    if (!json_array_size(problems))
        return;
    job->problems.count = 0;
    for (size_t i = 0; i < json_array_size(problems) && i < PROBLEMS_MAX; i++) {
        const char *path, *text;
        if (json_unpack(json_array_get(problems, i), "{s:s, s:s}", "path", &path, "text", &text) ==
            0)
            ARRAY_PUSH(&job->problems, (struct job_problem){ text_safe(&job->arena, path),
                                                             text_safe(&job->arena, text) });
    }
    job->problem_count =
        count > (json_int_t)job->problems.count ? (size_t)count : job->problems.count;
}

static struct job *assemble(const struct bundle *bundle, const json_t *manifest,
                            struct strbuf *error)
{
    struct lister lister = { bundle, .room = 2 * (size_t)JOB_RANKS_MAX };
    struct symbols *symbols = symbols_create_sealed();
    const json_t *worlds = json_object_get(manifest, "worlds");
    const char *id = json_string_value(json_object_get(manifest, "job"));
    bool is_whole = id && json_array_size(worlds) && restore_symbols(symbols, manifest);
    for (size_t i = 0; is_whole && i < json_array_size(worlds); i++)
        is_whole = list_world(&lister, json_array_get(worlds, i));

    struct job *job = NULL;
    struct strbuf why = { 0 };
    if (is_whole) {
        lister.input.id = text_safe(&lister.input.arena, id);
        job = assemble_job(&lister.input, JOB_AT_REST, symbols, NULL, &why);
    } else {
        job_input_free(&lister.input);
        strbuf_add(&why, "its manifest is wrong, or names a file that is missing");
    }
    symbols_release(symbols);
    for (size_t i = 0; job && i < job->worlds.count; i++)
        restore_life(job, job->worlds.items[i], json_array_get(worlds, i));
    if (job) {
        restore_problems(job, manifest);
        status_judge(job);
    } else {
        strbuf_printf(error, "is damaged: %s", strbuf_text(&why));
    }
    strbuf_free(&why);
    return job;
}

struct job *bundle_assemble(const struct bundle *bundle, struct strbuf *error)
{
    const struct bundle_file *file = bundle_find(bundle, BUNDLE_MANIFEST);
    json_t *manifest = file && file->size <= MANIFEST_BYTES_MAX
                           ? json_loadb(file->bytes, file->size, 0, NULL)
                           : NULL;
    const char *format = json_string_value(json_object_get(manifest, "format"));
    struct job *job = NULL;
    if (file && file->size > MANIFEST_BYTES_MAX)
        strbuf_printf(error, "is too large: its manifest is past %d MiB", MANIFEST_BYTES_MAX >> 20);
    else if (file && !manifest)
        strbuf_add(error, "is damaged: its manifest is not JSON");
    else if (!format || strcmp(format, BUNDLE_FORMAT) != 0)
        strbuf_add(error, "is not a bundle of mpiwhy's; if it holds logs, unpack it first");
    else if (json_integer_value(json_object_get(manifest, "version")) != BUNDLE_VERSION)
        strbuf_add(error, "is of a format that only a newer mpiwhy reads");
    else
        job = assemble(bundle, manifest, error);
    json_decref(manifest);
    return job;
}

struct job *bundle_load(const char *path, struct strbuf *error)
{
    struct bundle bundle = { 0 };
    struct strbuf why = { 0 };
    struct job *job = bundle_read(&bundle, path, &why) ? bundle_assemble(&bundle, &why) : NULL;
    if (job)
        arena_adopt(&job->arena, &bundle.arena);
    else
        strbuf_printf(error, "%s %s", path, strbuf_text(&why));
    strbuf_free(&why);
    bundle_free(&bundle);
    return job;
}
