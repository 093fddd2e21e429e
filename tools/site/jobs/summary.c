#include "site/jobs/summary.h"

#include "diagnose/diagnose.h"
#include "model/events.h"
#include "render/sections.h"

#include <math.h>

enum { THREADS_MAX = 4096 };

/* A rank has a core, or one for each OpenMP thread that its binding has room for. */
static int cores_of(const struct rank *rank)
{
    long threads = strtol(rank_fact(rank, EVENT_variables, FIELD_OMP_NUM_THREADS), NULL, 10);
    if (rank->end->binding.count && threads > (long)rank->end->binding.count)
        threads = (long)rank->end->binding.count;
    return threads < 1 || threads > THREADS_MAX ? 1 : (int)threads;
}

/* A rank that ends early does not give its core back. */
static double core_hours_of(const struct world *world)
{
    double seconds = 0, cores = 0;
    for (int i = 0; i < world->size; i++) {
        seconds = fmax(seconds, ticks_seconds(world->ranks[i].watch->tick));
        cores += cores_of(&world->ranks[i]);
    }
    return cores * seconds / 3600;
}

static void take_hosts(struct summary *summary, const struct job *job, const struct finding *cause,
                       size_t count, struct arena *arena)
{
    struct map numbers = { 0 };
    summary->hosts = ARENA_ARRAY(arena, struct summary_host, count);
    summary->host_count = count;
    JOB_FOR_EACH_RANK (rank, job) {
        if (!rank->host[0])
            continue;
        struct summary_host *host = &summary->hosts[map_number(&numbers, (uintptr_t)rank->host)];
        host->name = host->name ? host->name : arena_strdup(arena, rank->host);
        host->cores += cores_of(rank);
        host->blamed |= cause && finding_blames(cause, rank);
    }
    map_free(&numbers);
}

static const char *copy_of(struct arena *arena, const char *text)
{
    return text && *text ? arena_strdup(arena, text) : NULL;
}

/* Its processes are there, and none has either run or ended. */
static bool is_suspended(const struct summary *summary, const struct job *job)
{
    JOB_FOR_EACH_RANK (rank, job)
        if (rank->life == RANK_ALIVE || rank->life == RANK_ENDED)
            return false;
    return summary->life == FILES_IN_USE;
}

/* A job that met its time limit at work has only a note. */
static const struct finding *note_of_kill(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->kind == KIND_KILLED)
            return findings->list.items[i];
    return NULL;
}

static void take_verdict(struct summary *summary, const struct overview *overview,
                         const struct findings *findings, struct arena *arena)
{
    const struct finding *cause = overview->cause;
    summary->status = job_status_name(overview->status);
    summary->verdict = overview_verdict(overview);
    summary->failed = overview->status == JOB_UNFINISHED || overview->status == JOB_STALLED ||
                      (cause && cause->severity == SEVERITY_ERROR);
    if (!cause && summary->failed)
        cause = note_of_kill(findings);
    summary->words = copy_of(arena, cause ? cause->summary : overview->unknown);
    if (cause) {
        summary->kind = finding_kind_name(cause->kind);
        summary->rule = arena_strdup(arena, finding_rule_id(cause));
        summary->severity = severity_name(cause->severity);
        summary->layer = layer_name(cause->layer);
    } else if (summary->failed) {
        summary->kind = summary->rule = finding_kind_name(KIND_UNEXPLAINED);
    }
}

static void take_job(struct summary *summary, const struct job *job, struct arena *arena)
{
    struct findings findings = { 0 };
    diagnose(job, &findings);
    struct overview overview = overview_of(job, &findings, &(struct render_options){ 0 });
    summary->running = job->running || is_suspended(summary, job);
    if (summary->running && !job->running) {
        summary->status = "suspended";
        summary->verdict = "unknown";
        summary->words = "all its ranks are stopped";
        overview.cause = NULL;
    } else {
        take_verdict(summary, &overview, &findings, arena);
    }
    summary->program = arena_strdup(arena, job->worlds.items[0]->program);
    summary->size = job->worlds.items[0]->size;
    summary->worlds = (int)job->worlds.count;
    summary->started = overview.started;
    summary->seconds = overview.seconds;
    summary->stalled_seconds = summary->failed ? findings.stalled_seconds : 0;
    for (size_t i = 0; i < job->worlds.count; i++)
        summary->core_hours += core_hours_of(job->worlds.items[i]);
    for (uint32_t i = 0; i < job->rank_count && !summary->batch_id; i++)
        summary->batch_id = copy_of(arena, rank_fact(&job->ranks[i], EVENT_batch, FIELD_id));
    take_hosts(summary, job, overview.cause, overview.hosts, arena);
    findings_free(&findings);
}

bool summary_read(struct summary *summary, const struct catalog_world *root, struct arena *arena)
{
    struct job_input input = { 0 };
    struct strbuf error = { 0 };
    listing_make(&input, root);
    summary->life = job_files_life(&input, &summary->mapped);
    enum job_presence presence = summary->life < FILES_RECENT ? JOB_AT_REST : JOB_GLANCED;
    struct job *job = assemble_job(&input, presence, NULL, NULL, &error);
    if (!job) {
        summary->words = strbuf_finish(&error, arena);
        return false;
    }
    take_job(summary, job, arena);
    job_destroy(job);
    return true;
}

double summary_last_active(const struct summary *summary)
{
    double changed = summary->files.changed;
    double ended = fmin((double)summary->started, changed) + summary->seconds;
    return summary->mapped ? fmax(changed, ended) : changed;
}

json_t *summary_to_json(const struct summary *summary)
{
    json_t *names = json_array(), *cores = json_array(), *blamed = json_array();
    for (size_t i = 0; i < summary->host_count; i++) {
        json_array_append_new(names, json_string(summary->hosts[i].name));
        json_array_append_new(cores, json_integer(summary->hosts[i].cores));
        if (summary->hosts[i].blamed)
            json_array_append(blamed, json_array_get(names, i));
    }
    return json_pack(
        "{s:s, s:i, s:s?, s:s?, s:s?, s:s?, s:s?, s:s, s:s, s:b, s:b, s:s, s:s, s:s?, "
        "s:s, s:i, s:I, s:f, s:f, s:f, s:f, s:o, s:o, s:o}",
        "id", summary->id, "size", summary->size, "kind", summary->kind, "rule", summary->rule,
        "severity", summary->severity, "layer", summary->layer, "summary", summary->words,
        "verdict", summary->verdict, "status", summary->status, "running", summary->running,
        "failed", summary->failed, "user", summary->user, "program", summary->program, "batch_id",
        summary->batch_id, "folder", summary->folder, "worlds", summary->worlds, "started",
        summary->started, "seconds", summary->seconds, "stalled_seconds", summary->stalled_seconds,
        "core_hours", summary->core_hours, "lost_core_hours", summary_lost_hours(summary), "hosts",
        names, "host_cores", cores, "blamed_hosts", blamed);
}

static const char *text_at(json_t *object, const char *key, struct arena *arena)
{
    return copy_of(arena, json_string_value(json_object_get(object, key)));
}

bool summary_from_json(struct summary *summary, json_t *object, struct arena *arena)
{
    json_t *names, *cores, *blamed;
    if (json_unpack(
            object, "{s:i, s:b, s:b, s:s, s:s, s:s, s:i, s:I, s:F, s:F, s:F, s:o, s:o, s:o}",
            "size", &summary->size, "running", &summary->running, "failed", &summary->failed,
            "verdict", &summary->verdict, "status", &summary->status, "program", &summary->program,
            "worlds", &summary->worlds, "started", &summary->started, "seconds", &summary->seconds,
            "stalled_seconds", &summary->stalled_seconds, "core_hours", &summary->core_hours,
            "hosts", &names, "host_cores", &cores, "blamed_hosts", &blamed) != 0)
        return false;
    summary->verdict = arena_strdup(arena, summary->verdict);
    summary->status = arena_strdup(arena, summary->status);
    summary->program = arena_strdup(arena, summary->program);
    summary->kind = text_at(object, "kind", arena);
    summary->rule = text_at(object, "rule", arena);
    summary->severity = text_at(object, "severity", arena);
    summary->layer = text_at(object, "layer", arena);
    summary->words = text_at(object, "summary", arena);
    summary->batch_id = text_at(object, "batch_id", arena);
    summary->host_count = json_array_size(names);
    summary->hosts = ARENA_ARRAY(arena, struct summary_host, summary->host_count);
    for (size_t i = 0, next_blamed = 0; i < summary->host_count; i++) {
        json_t *name = json_array_get(names, i);
        if (!json_is_string(name))
            return false;
        summary->hosts[i] = (struct summary_host){
            arena_strdup(arena, json_string_value(name)),
            (int)json_integer_value(json_array_get(cores, i)),
            json_equal(name, json_array_get(blamed, next_blamed)),
        };
        next_blamed += summary->hosts[i].blamed;
    }
    return true;
}
