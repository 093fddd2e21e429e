#include "render/render.h"

#include "base/text.h"
#include "model/profile.h"
#include "render/sections.h"
#include "render/stack_tree.h"

#include <jansson.h>
#include <math.h>

enum { REPORT_VERSION = 1, SIGNIFICANT_DIGITS = 10 };

/* Leaves the key out for NULL, which is what Jansson makes of a NULL string. */
static void put(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
}

static void put_unless_empty(json_t *object, const char *key, const char *text)
{
    put(object, key, *text ? json_string(text) : NULL);
}

static json_t *count_value(uint64_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

static json_t *rounded_value(double number)
{
    return json_real(round(number * 1e4) / 1e4);
}

/* Frees the buffer. */
static json_t *buffer_value(struct strbuf *buffer)
{
    json_t *value = json_string(strbuf_text(buffer));
    strbuf_free(buffer);
    return value;
}

static json_t *ranges_value(const struct rankset *ranks)
{
    struct strbuf text = { 0 };
    rankset_format(ranks, &text);
    return buffer_value(&text);
}

static void put_world(json_t *object, int world)
{
    put(object, "world", world ? json_integer(world) : NULL);
}

static json_t *object_for(int world, const struct rankset *ranks)
{
    json_t *object = json_object();
    put_world(object, world);
    put(object, "ranks", ranges_value(ranks));
    return object;
}

static void put_place(json_t *object, const struct place *place)
{
    static const struct place unknown;
    place = place ? place : &unknown;
    const char *file = place->file ? text_basename(place->file) : NULL;
    json_object_update_new(
        object, json_pack("{s:s?, s:s?, s:o}", "function", place->function, "file", file, "line",
                          place->line ? json_integer(place->line) : json_null()));
    put(object, "path", json_string(place->file));
    if (place->object && !place->line) {
        put(object, "object", json_string(place->object));
        put(object, "offset", count_value(place->offset));
    }
}

static json_t *evidence_value(const char *line)
{
    struct strbuf text = { 0 };
    for (; *line; line++)
        strbuf_add_bytes(&text, *line == '\t' ? "  " : line, *line == '\t' ? 2 : 1);
    return buffer_value(&text);
}

static json_t *file_value(const struct finding_file *file)
{
    static const char *const states[] = { "written", "lost", "overlap", "gap" };
    json_t *extents = json_array();
    for (size_t i = 0; i < file->extents.count; i++) {
        const struct finding_extent *extent = &file->extents.items[i];
        json_t *object =
            json_pack("{s:s, s:o, s:o}", "state", states[extent->state], "first",
                      count_value(extent->first), "length", count_value(extent->length));
        put(object, "rank", extent->rank >= 0 ? json_integer(extent->rank) : NULL);
        json_array_append_new(extents, object);
    }
    return json_pack("{s:s, s:o, s:o}", "path", file->path, "size", count_value(file->size),
                     "extents", extents);
}

static json_t *site_value(const struct finding_site *site)
{
    struct arena arena = { 0 };
    json_t *object = object_for(site->world, &site->ranks), *callers = json_array();
    put(object, "call", site->call ? json_string(site->call) : json_null());
    put_place(object, site->place);
    put_unless_empty(object, "through", stack_way(&arena, site->stack, NULL));
    STACK_FOR_EACH_CALLER (i, site->stack) {
        json_t *caller = json_object();
        put_place(caller, site->stack->frames[i]);
        json_array_append_new(callers, caller);
    }
    put(object, "callers", callers);
    arena_free(&arena);
    return object;
}

static json_t *finding_value(const struct finding *finding)
{
    json_t *ranks = json_array(), *evidence = json_array(), *sites = json_array();
    RANKSET_FOR_EACH (rank, &finding->ranks)
        json_array_append_new(ranks, json_integer(rank));
    for (size_t i = 0; i < finding->evidence.count; i++)
        json_array_append_new(evidence, evidence_value(finding->evidence.items[i]));
    for (size_t i = 0; i < finding->sites.count; i++)
        json_array_append_new(sites, site_value(&finding->sites.items[i]));
    json_t *object = json_pack(
        "{s:s, s:s, s:s, s:b, s:o, s:s, s:o, s:s, s:o}", "kind", finding_kind_name(finding->kind),
        "severity", severity_name(finding->severity), "layer", layer_name(finding->layer),
        "certain", finding->certain, "ranks", ranks, "summary", finding->summary, "evidence",
        evidence, "hint", finding->hint ? finding->hint : "", "sites", sites);
    put(object, "rule", json_string(finding_rule_id(finding)));
    put_world(object, finding->world);
    put(object, "file", finding->file.path ? file_value(&finding->file) : NULL);
    return object;
}

static void put_end(json_t *object, const struct activity *activity)
{
    static const char *const names[] = {
        [STATE_END_FINALIZED] = "finalized", [STATE_END_FAULT] = "fault",
        [STATE_END_SIGNAL] = "signal",       [STATE_END_ABORT] = "abort",
        [STATE_END_MPI_ERROR] = "mpi-error", [STATE_END_EXIT] = "exit",
    };
    const struct state_end *end = activity->first->end;
    enum state_end_how how = activity->signalled ? STATE_END_SIGNAL : end->how;
    int signal = how == STATE_END_FAULT ? end->fault.signal : activity->signal;
    put(object, "end", json_string(names[how]));
    put(object, "signal", signal ? json_integer(signal) : NULL);
    if (how == STATE_END_SIGNAL)
        put(object, "signalled", count_value(activity->signalled));
    else if (how != STATE_END_NONE && how != STATE_END_FAULT)
        put(object, "code", json_integer(end->code));
}

static json_t *activity_value(const struct activity *activity)
{
    const struct rank *first = activity->first;
    json_t *object = object_for(first->world->index, &activity->ranks);
    bool no_log = activity->state == STATUS_UNKNOWN && !first->has_log;
    put(object, "state", json_string(no_log ? "no-log" : status_name(activity->state)));
    put(object, "alive", json_boolean(first->life == RANK_ALIVE));
    put(object, "other_thread", activity->other_thread ? json_true() : NULL);
    put(object, "call",
        status_is_waiting(activity->state) ? json_string(call_name(activity->call)) : json_null());
    put(object, "after",
        activity->place_is_last_call && activity->call ? json_string(call_name(activity->call))
                                                       : NULL);
    put_place(object, activity->place);
    put_unless_empty(object, "waits", activity->waits);
    put(object, "idle_seconds", rounded_value(activity->most_idle));
    put_unless_empty(object, "phase", first->watch->phase);
    if (first->watch->flags & STATE_WATCH_HAS_STEP)
        put(object, "steps",
            json_pack("[I, I]", (json_int_t)activity->least_step, (json_int_t)activity->most_step));
    put_end(object, activity);
    return object;
}

static json_t *activities_value(const struct job *job, const struct render_options *options)
{
    struct activities activities;
    activities_build(&activities, job, options->ranks);
    json_t *list = json_array();
    for (size_t i = 0; i < activities.list.count; i++)
        json_array_append_new(list, activity_value(&activities.list.items[i]));
    activities_free(&activities);
    return list;
}

static void append_frames(json_t *list, const struct stack_node *parent)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct stack_node *node = parent->children.items[i];
        json_t *object = object_for(node->world, &node->ranks), *children = json_array();
        put(object, "frame", json_string(node->label));
        put_place(object, node->place);
        append_frames(children, node);
        put(object, "children", children);
        json_array_append_new(list, object);
    }
}

static json_t *stacks_value(const struct job *job, const struct render_options *options)
{
    struct stack_tree tree;
    stack_tree_build(&tree, job, options->ranks, options->all_frames);
    json_t *list = json_array();
    for (size_t i = 0; i < tree.roots.count; i++)
        append_frames(list, tree.roots.items[i]);
    stack_tree_free(&tree);
    return list;
}

static json_t *events_value(const struct job *job, const struct render_options *options)
{
    struct timeline timeline;
    timeline_build(&timeline, job, options->ranks, options->timeline);
    json_t *list = json_array();
    for (size_t i = 0; i < timeline.moments.count; i++) {
        const struct moment *moment = &timeline.moments.items[i];
        const struct job_event *event = moment->event;
        json_t *object = object_for(moment->rank->world->index, &moment->ranks);
        json_t *fields = json_object();
        for (size_t field = 0; field < event->field_count; field++)
            put(fields, event->fields[field].key, json_string(event->fields[field].value));
        json_object_update_new(object,
                               json_pack("{s:o, s:s, s:o, s:o, s:o}", "seconds",
                                         rounded_value(moment->seconds), "kind", event->name,
                                         "text", json_string(moment_words(moment)), "times",
                                         count_value(moment->times), "fields", fields));
        json_array_append_new(list, object);
    }
    timeline_free(&timeline);
    return list;
}

static json_t *recent_value(const struct job *job, const struct rankset *ranks)
{
    json_t *list = json_array();
    JOB_FOR_EACH_RANK_IN (rank, job, ranks) {
        struct recent_call *calls;
        size_t count = recent_calls(rank, &calls);
        for (size_t i = 0; i < count; i++) {
            json_t *object = json_pack(
                "{s:i, s:i, s:o, s:s, s:s, s:o, s:b}", "rank", rank->number, "thread",
                (int)calls[i].thread, "seconds", rounded_value(calls[i].seconds), "call",
                call_name(calls[i].call->call), "text", recent_call_words(rank, &calls[i]), "times",
                count_value(calls[i].times), "current", calls[i].current);
            put_world(object, rank->world->index);
            put_place(object, calls[i].place);
            json_array_append_new(list, object);
        }
    }
    return list;
}

static json_t *share_object(const struct spread *share)
{
    return json_pack("{s:o, s:o, s:o}", "share", rounded_value(share->mean), "least",
                     rounded_value(share->least), "most", rounded_value(share->most));
}

static json_t *entries_value(const profile_entries *entries, bool placed)
{
    json_t *list = json_array();
    for (size_t i = 0; i < entries->count; i++) {
        const struct profile_entry *entry = &entries->items[i];
        json_t *object = share_object(&entry->share);
        put(object, "call", entry->call ? json_string(call_name(entry->call)) : json_null());
        if (placed)
            put_place(object, entry->place);
        put(object, "calls", count_value(entry->calls));
        put(object, "bytes", count_value(entry->bytes));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *rank_shares_value(const struct job *job, const struct rankset *only)
{
    json_t *list = json_array();
    JOB_FOR_EACH_RANK_IN (rank, job, only) {
        double share;
        if (!rank_mpi_share(rank, &share))
            continue;
        json_t *object =
            json_pack("{s:i, s:o}", "rank", rank->number, "share", rounded_value(share));
        put_world(object, rank->world->index);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *profile_value(const struct job *job, const struct render_options *options)
{
    struct profile profile;
    profile_build(&profile, job, NULL, options->ranks);
    json_t *object = share_object(&profile.share), *hosts = json_array();
    for (size_t i = 0; i < profile.hosts.count; i++) {
        json_t *host = share_object(&profile.hosts.items[i].share);
        put(host, "host", json_string(profile.hosts.items[i].name));
        json_array_append_new(hosts, host);
    }
    put(object, "seconds", rounded_value(profile.seconds));
    put(object, "calls", count_value(profile.calls));
    put(object, "bytes", count_value(profile.bytes));
    put(object, "by_call", entries_value(&profile.by_call, false));
    put(object, "by_site", entries_value(&profile.by_site, true));
    put(object, "by_host", hosts);
    put(object, "by_rank", options->profile ? rank_shares_value(job, options->ranks) : NULL);
    profile_free(&profile);
    return object;
}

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
    json_t *found = json_array(), *problems = json_array();
    for (size_t i = 0; i < findings->list.count; i++)
        json_array_append_new(found, finding_value(findings->list.items[i]));
    for (size_t i = 0; i < job->problems.count; i++)
        json_array_append_new(problems, json_pack("{s:s, s:s}", "path", job->problems.items[i].path,
                                                  "text", job->problems.items[i].text));

    json_t *report = json_object();
    put(report, "version", json_integer(REPORT_VERSION));
    put(report, "job", job_value(job, findings, options));
    put(report, "findings", found);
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
