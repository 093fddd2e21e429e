#include "render/json/json.h"

#include "render/overview.h"

enum { REPORT_VERSION = 1, SIGNIFICANT_DIGITS = 10 };

static json_t *world_value(const struct world *world)
{
    struct rankset missing = { 0 };
    for (int rank = 0; rank < world->size; rank++)
        if (world->ranks[rank].life == RANK_NO_STATE && !world->ranks[rank].has_log)
            rankset_add(&missing, rank);
    json_t *object = json_pack("{s:i, s:i, s:s, s:s, s:o}", "world", world->index, "size",
                               world->size, "program", world->program, "folder", world->folder,
                               "no_log", ranges_value(&missing));
    put(object, "parent", world->parent ? json_integer(world->parent->index) : NULL);
    rankset_free(&missing);
    return object;
}

static json_t *job_value(const struct job *job, const struct findings *findings,
                         const struct render_options *options)
{
    struct overview overview = overview_of(job, findings, options);
    json_t *worlds = json_array();
    for (size_t i = 0; i < job->worlds.count; i++)
        json_array_append_new(worlds, world_value(job->worlds.items[i]));
    json_t *object =
        json_pack("{s:s, s:i, s:o, s:s, s:b, s:I, s:o, s:b, s:o, s:o}", "id", job->id, "size",
                  job->worlds.items[0]->size, "hosts", count_value(overview.hosts), "status",
                  job_status_name(overview.status), "running", job->running, "started",
                  (json_int_t)overview.started, "seconds", rounded_value(overview.seconds),
                  "stalled", findings->stalled, "stalled_seconds",
                  rounded_value(findings->stalled_seconds), "worlds", worlds);
    put(object, "verdict", json_string(overview_verdict(&overview)));
    put(object, "unknown", json_string(overview.unknown));
    return object;
}

static int append_text(const char *bytes, size_t length, void *out)
{
    strbuf_add_bytes(out, bytes, length);
    return 0;
}

void render_json(const struct job *job, const struct findings *findings,
                 const struct render_options *options, struct strbuf *out)
{
    json_set_alloc_funcs(xmalloc, free);
    json_t *problems = json_array();
    for (size_t i = 0; i < job->problems.count; i++)
        json_array_append_new(problems, json_pack("{s:s, s:s}", "path", job->problems.items[i].path,
                                                  "text", job->problems.items[i].text));

    json_t *report = json_object();
    put(report, "version", json_integer(REPORT_VERSION));
    put(report, "job", job_value(job, findings, options));
    put(report, "findings", findings_value(findings));
    put(report, "activity", activities_value(job, options));
    put(report, "stacks", stacks_value(job, options));
    put(report, "events", events_value(job, options));
    put(report, "recent", options->recent ? recent_value(job, options->recent) : NULL);
    put(report, "profile", profile_value(job, options));
    put(report, "io_checks", json_string(findings->io_checks));
    put(report, "problems", problems);
    json_dump_callback(report, append_text, out,
                       JSON_INDENT(1) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    strbuf_add_char(out, '\n');
    json_decref(report);
}
