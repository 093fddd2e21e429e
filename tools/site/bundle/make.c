/* From a loaded job to a bundle. */
#include "site/bundle/bundle.h"

#include "base/human.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "load/read/reader.h"
#include "model/events.h"
#include "render/render.h"
#include "render/sections.h"
#include "render/words.h"

#include <string.h>
#include <unistd.h>

struct maker {
    struct bundle *bundle;
    struct secrets secrets;
    json_t *binaries, *quotes;
    size_t places, quoted_lines;
    struct map quoted, quoted_files;
    struct strbuf file_names;
};

static json_t *frame_of(const struct place *place)
{
    return json_pack("{s:s*, s:o, s:s*, s:i, s:i, s:s*, s:i, s:i}", "function", place->function,
                     "function_offset", json_hex(place->function_offset), "file", place->file,
                     "line", place->line, "owner", place->owner, "package", place->package,
                     "language", place->language, "binary", place->binary);
}

static void add_place(const char *path, const char *build_id, const struct place *place,
                      void *context)
{
    struct maker *maker = context;
    json_t *binary = json_array_get(maker->binaries, json_array_size(maker->binaries) - 1);
    const char *last_path, *last_build_id;
    if (json_unpack(binary, "{s:s, s:s}", "path", &last_path, "build_id", &last_build_id) != 0 ||
        strcmp(path, last_path) != 0 || strcmp(build_id, last_build_id) != 0) {
        binary = json_pack("{s:s, s:s, s:[]}", "path", path, "build_id", build_id, "places");
        json_array_append_new(maker->binaries, binary);
    }
    json_t *frames = json_array();
    for (const struct place *frame = place; frame; frame = frame->inlined_into)
        json_array_insert_new(frames, 0, frame_of(frame));
    json_array_append_new(
        json_object_get(binary, "places"),
        json_pack("{s:o, s:o}", "offset", json_hex(place->offset), "frames", frames));
    maker->places++;
}

static bool is_new(struct map *seen, uint64_t key)
{
    size_t count = seen->count;
    return map_number(seen, key) == count;
}

static void add_quote(struct maker *maker, const struct place *place, time_t started)
{
    struct arena *arena = &maker->bundle->arena;
    struct source_quote quote;
    if (!place || !is_new(&maker->quoted, hash_text((uint64_t)place->line, place->file)) ||
        !source_quote(place, started, arena, &quote))
        return;
    json_t *lines = json_array();
    for (size_t i = 0; i < SOURCE_LINES; i++) {
        char *line = quote.lines[i] ? arena_strdup(arena, quote.lines[i]) : NULL;
        if (line)
            secrets_mask_source(&maker->secrets, line, strlen(line));
        json_array_append_new(lines, line ? json_string(line) : json_null());
        maker->quoted_lines += line != NULL;
    }
    json_array_append_new(maker->quotes,
                          json_pack("{s:s, s:i, s:b, s:o}", "file", place->file, "line",
                                    place->line, "edited", quote.edited, "lines", lines));
    if (is_new(&maker->quoted_files, hash_text(0, place->file)))
        strbuf_printf(&maker->file_names, "%s%s", maker->file_names.length ? ", " : "",
                      text_basename(place->file));
}

/* No more of the user's source than a report shows. */
static void add_quotes(struct maker *maker, const struct job *job)
{
    struct findings findings = { 0 };
    diagnose(job, &findings);
    time_t started = overview_of(job, &findings, &(struct render_options){ 0 }).started;
    for (size_t i = 0; i < findings.list.count; i++)
        for (size_t site = 0; site < findings.list.items[i]->sites.count; site++)
            add_quote(maker, findings.list.items[i]->sites.items[site].place, started);
    findings_free(&findings);
}

/* As in the records, so that a binary's path is the same in both. */
static void mask_strings(struct maker *maker, json_t *value)
{
    const char *key;
    size_t index;
    json_t *part;
    json_object_foreach (value, key, part)
        if (strcmp(key, "name") != 0 && strcmp(key, "kind") != 0)
            mask_strings(maker, part);
    json_array_foreach (value, index, part)
        mask_strings(maker, part);
    if (json_is_string(value)) {
        char *text = xstrdup(json_string_value(value));
        secrets_mask_known(&maker->secrets, text, strlen(text));
        json_string_set(value, text);
        free(text);
    }
}

static json_t *add_worlds(struct maker *maker, const struct job *job)
{
    json_t *worlds = json_array();
    for (size_t i = 0; i < job->worlds.count; i++) {
        const char *folder = arena_printf(&maker->bundle->arena, "world-%zu", i);
        json_array_append_new(
            worlds, bundle_add_world(maker->bundle, job->worlds.items[i], folder, &maker->secrets));
    }
    return worlds;
}

static void add_manifest(struct maker *maker, const struct job *job)
{
    json_t *worlds = add_worlds(maker, job), *problems = json_array();
    add_quotes(maker, job);
    symbols_list_places(on_demand_symbols(job->source), add_place, maker);
    for (size_t i = 0; i < job->problems.count; i++)
        json_array_append_new(problems, json_pack("{s:s, s:s}", "path", job->problems.items[i].path,
                                                  "text", job->problems.items[i].text));
    json_t *manifest =
        json_pack("{s:s, s:o, s:o, s:I, s:o, s:o}", "job", job->id, "worlds", worlds, "problems",
                  problems, "problem_count", (json_int_t)job->problem_count, "binaries",
                  maker->binaries, "quotes", maker->quotes);
    if (maker->secrets.length)
        mask_strings(maker, manifest);
    json_object_update_new(manifest,
                           json_pack("{s:s, s:i, s:s}", "format", BUNDLE_FORMAT, "version",
                                     BUNDLE_VERSION, "made_by", MPIWHY_VERSION));
    char *text = json_dumps(manifest, JSON_COMPACT);
    if (!text)
        out_of_memory();
    bundle_add(maker->bundle, BUNDLE_MANIFEST, arena_strdup(&maker->bundle->arena, text),
               strlen(text));
    free(text);
    json_decref(manifest);
}

static const char *counted(struct arena *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%zu %s%s", count, noun, human_plural(count));
}

static void describe(const struct maker *maker, const struct job *job, struct strbuf *out)
{
    struct arena *arena = &maker->bundle->arena;
    size_t records = 0, logs = 0, last_words = 0;
    JOB_FOR_EACH_RANK (rank, job) {
        records += rank->life != RANK_NO_STATE;
        last_words += rank_event(rank, EVENT_last_words, NULL) != NULL;
    }
    for (size_t i = 0; i < maker->bundle->files.count; i++)
        logs += text_ends_with(maker->bundle->files.items[i].name, ".log");
    strbuf_printf(out,
                  "It holds job %s%s:\n"
                  "  the report as text, the records of %s, and %s\n"
                  "  the names of hosts, programs and files, IP addresses, and MPI's settings\n"
                  "  the function and line of %s in the code\n",
                  job->id, job->running ? " as it is now, still running" : "",
                  counted(arena, records, "rank"), counted(arena, logs, "log"),
                  counted(arena, maker->places, "place"));
    if (maker->quoted_lines)
        strbuf_printf(out, "  %s of source, from %s\n", counted(arena, maker->quoted_lines, "line"),
                      strbuf_text(&maker->file_names));
    if (last_words)
        strbuf_printf(out, "  the last words of %s, with passwords and tokens masked\n",
                      counted(arena, last_words, "rank"));
    strbuf_add(out, "It holds no binary, command line, other variable or message's data.\n");
}

static void add_text(struct bundle *bundle, const char *name, const struct strbuf *text)
{
    bundle_add(bundle, name, arena_strdup(&bundle->arena, strbuf_text(text)), text->length);
}

/* From the bundle itself, which proves that it can be read. */
static bool add_report(struct maker *maker, struct strbuf *contents, struct strbuf *error)
{
    struct job *job = bundle_assemble(maker->bundle, error);
    if (!job)
        return false;
    struct findings findings = { 0 };
    struct strbuf text = { 0 };
    describe(maker, job, contents);
    diagnose(job, &findings);
    render_text(job, &findings, &(struct render_options){ 0 }, &text);
    add_text(maker->bundle, "report.txt", &text);

    strbuf_truncate(&text, 0);
    strbuf_printf(&text,
                  "This is a bundle made by mpiwhy " MPIWHY_VERSION ". For more than report.txt "
                  "shows,\ngive the archive as it is to `mpiwhy merge`.\n\n%s",
                  strbuf_text(contents));
    add_text(maker->bundle, "README", &text);
    strbuf_free(&text);
    findings_free(&findings);
    job_destroy(job);
    return true;
}

bool bundle_make(struct bundle *bundle, const struct job *job, struct strbuf *contents,
                 struct strbuf *error)
{
    struct maker *maker = xcalloc(1, sizeof *maker);
    maker->bundle = bundle;
    maker->binaries = json_array();
    maker->quotes = json_array();
    /* The ranks have masked what they knew. This is for older logs, and for names of files. */
    secrets_from_environment(&maker->secrets, environ);
    add_manifest(maker, job);
    bool is_made = add_report(maker, contents, error);
    map_free(&maker->quoted);
    map_free(&maker->quoted_files);
    strbuf_free(&maker->file_names);
    free(maker);
    return is_made;
}
