#include "render/sections.h"

#include "base/human.h"
#include "model/describe.h"
#include "model/events.h"

#include <math.h>
#include <string.h>

static bool is_hung(const struct findings *findings)
{
    return findings->stalled || findings_certain_hang(findings);
}

/* Ranks also stand still behind a death, while the launcher gets round to ending them. */
static bool ended_in_a_hang(const struct findings *findings, const struct finding *cause)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->hang)
            return true;
    return !cause && findings->stalled;
}

static enum job_status status_of(const struct job *job, const struct findings *findings)
{
    size_t recorded = 0, finished = 0, unheard = 0;
    JOB_FOR_EACH_RANK (rank, job) {
        recorded += rank->life != RANK_NO_STATE;
        finished += rank->status == STATUS_FINISHED;
        unheard += rank->life == RANK_SILENT && rank->unheard;
    }
    if (recorded == 0)
        return JOB_UNRECORDED;
    if (finished == recorded)
        return JOB_FINISHED;
    if (job->running)
        return is_hung(findings) ? JOB_STALLED : JOB_RUNNING;
    return unheard > 0 && unheard + finished == recorded ? JOB_UNHEARD : JOB_UNFINISHED;
}

const char *job_status_name(enum job_status status)
{
    static const char *const names[] = {
        [JOB_RUNNING] = "running",       [JOB_STALLED] = "stalled", [JOB_FINISHED] = "finished",
        [JOB_UNFINISHED] = "unfinished", [JOB_UNHEARD] = "unknown", [JOB_UNRECORDED] = "unknown",
    };
    return names[status];
}

static void add_count(struct strbuf *line, const char *before, size_t count, const char *noun)
{
    strbuf_printf(line, "%s%s %s%s", before, human_count(count).text, noun, human_plural(count));
}

static void add_status(struct strbuf *line, const struct findings *findings,
                       const struct overview *overview)
{
    struct human ran = human_duration(overview->seconds);
    struct human stalled = human_duration(findings->stalled_seconds);
    if (overview->status == JOB_RUNNING)
        strbuf_printf(line, "has been running for %s", ran.text);
    else if (overview->status == JOB_STALLED)
        strbuf_printf(line, "has made no progress for %s", stalled.text);
    else if (overview->status == JOB_FINISHED)
        strbuf_printf(line, "finished in %s", ran.text);
    else if (overview->status == JOB_UNRECORDED)
        strbuf_add(line, "has no record that can be read");
    else if (overview->status == JOB_UNHEARD && is_hung(findings))
        strbuf_printf(line, "had made no progress for %s when last recorded", stalled.text);
    else if (overview->status == JOB_UNHEARD)
        strbuf_printf(line, "had run for %s when last recorded", ran.text);
    else if (ended_in_a_hang(findings, overview->cause) && findings->stalled_seconds > 0)
        strbuf_printf(line, "had made no progress for %s when it ended", stalled.text);
    else
        strbuf_printf(line, "ended after %s, unfinished", ran.text);
}

static bool has_no_record(const struct rank *rank)
{
    return rank->life == RANK_NO_STATE;
}

static bool ended_badly(const struct rank *rank)
{
    return rank->summary->stage == STATE_FINALIZED &&
           (rank->end->how != STATE_END_FINALIZED || rank->end->code != 0);
}

static bool has_not_exited(const struct rank *rank)
{
    return rank->end->flags & STATE_END_NOT_EXITED;
}

/* A rank that runs while it is read is bound to look torn now and then. */
static bool is_damaged(const struct rank *rank)
{
    return rank->damaged && !rank->moved;
}

static bool lost_events(const struct rank *rank)
{
    return (rank->summary->gaps & STATE_GAP_EVENTS) || rank_event(rank, EVENT_record_fault, NULL) ||
           rank_event(rank, EVENT_log_full, NULL);
}

static bool spawned_unrecorded_ranks(const struct rank *rank)
{
    for (size_t i = 0; i < rank->team_count && rank->world->job->worlds.count == 1; i++)
        if (call_spawns(rank->teams[i].made_by))
            return true;
    return false;
}

/* Sites and epochs only help to explain a hang, which would be seen without them. */
#define GAPS_IN_CALLS (~(unsigned)(STATE_GAP_SITES | STATE_GAP_EPOCHS | STATE_GAP_TALLIES))

/* The gravest first. The ranks go between the words. */
static const struct doubt {
    bool (*holds)(const struct rank *rank);
    unsigned gaps; /* in place of that: it holds for a record with any of these */
    const char *before, *after;
} DOUBTS[] = {
    { ended_badly, 0, "", " failed after MPI_Finalize" },
    { has_no_record, 0, "a fault may have been missed: there is no readable record of ", "" },
    { is_damaged, 0, "a fault may have been missed: the record of ", " is damaged" },
    { has_not_exited, 0, "it is not known how ",
      " ended after MPI_Finalize: still running, or killed" },
    { lost_events, 0, "a fault may have been missed: ", " could not record everything" },
    { spawned_unrecorded_ranks, 0, "a fault may have been missed: there is no record of what ",
      " spawned" },
    { NULL, STATE_GAP_UNKNOWN_TEAM,
      "a fault may have been missed: ", " used a communicator that is not recorded" },
    { NULL, GAPS_IN_CALLS, "a fault may have been missed: not all calls of ",
      " could be followed" },
    { NULL, STATE_GAP_TALLIES, "it is not known whether all messages to and from ", " arrived" },
};

/* Those of the first world that has any; NULL if none has. */
static const char *ranks_where(const struct job *job, const struct doubt *doubt)
{
    struct rankset ranks = { 0 };
    int world = 0;
    JOB_FOR_EACH_RANK (rank, job) {
        bool holds = doubt->holds ? doubt->holds(rank) : rank->summary->gaps & doubt->gaps;
        if ((ranks.count == 0 || rank->world->index == world) && holds) {
            world = rank->world->index;
            rankset_add(&ranks, rank->number);
        }
    }
    const char *words = ranks.count ? describe_ranks(job->words, world, &ranks) : NULL;
    rankset_free(&ranks);
    return words;
}

/* The other problems are with binaries and with other jobs' files. */
static bool has_unused_file(const struct job *job)
{
    for (size_t i = 0; i < job->problems.count; i++) {
        const char *path = job->problems.items[i].path;
        for (size_t w = 0; w < job->worlds.count; w++) {
            const char *folder = job->worlds.items[w]->folder;
            size_t length = strlen(folder);
            if (strncmp(path, folder, length) == 0 && strchr("/", path[length]))
                return true;
        }
    }
    return false;
}

/* A clause that says which ranks failed after MPI_Finalize, or else what the records lack that
 * could hide a fault. NULL if there is nothing of the kind. */
static const char *doubt_about_records(const struct job *job)
{
    for (size_t i = 0; i < COUNT_OF(DOUBTS); i++) {
        const char *ranks = ranks_where(job, &DOUBTS[i]);
        if (ranks)
            return job_words(job, "%s%s%s", DOUBTS[i].before, ranks, DOUBTS[i].after);
    }
    return has_unused_file(job) ? "a fault may have been missed: not all of its files could be used"
                                : NULL;
}

static const char *launcher_failure(const struct job *job, int status)
{
    return status > 0
               ? job_words(job, "the launcher failed with status %d", status)
               : job_words(job, "the launcher was killed by %s", describe_signal(-status).text);
}

static const char *what_is_unknown(const struct job *job, enum job_status status,
                                   int launcher_status)
{
    const char *doubt = doubt_about_records(job);
    if (launcher_status != 0)
        return job_words(job, "%s, and %s", launcher_failure(job, launcher_status),
                         doubt ? doubt : "the records do not say why");
    if (doubt)
        return doubt;
    if (status == JOB_UNFINISHED || status == JOB_STALLED)
        return "the records do not say why";
    if (status == JOB_UNHEARD)
        return "whether it still runs is not known";
    return status == JOB_RUNNING || job->running ? "no fault so far, but it has not ended" : NULL;
}

static const char *headline_of(const struct job *job, const struct findings *findings,
                               const struct overview *overview, int launcher_status)
{
    const struct world *launched = job->worlds.items[0];
    struct strbuf line = { 0 };
    strbuf_printf(&line, "job %s (", job->id);
    add_count(&line, "", (size_t)launched->size, "rank");
    if (job->worlds.count > 1)
        add_count(&line, ", ", job->worlds.count - 1, "spawned world");
    if (overview->hosts > 0)
        add_count(&line, ", ", overview->hosts, "host");
    strbuf_add(&line, ") ");
    add_status(&line, findings, overview);
    if (overview->unknown)
        strbuf_printf(&line, "; %s", overview->unknown);
    else if (!overview->cause)
        strbuf_add(&line, ": no problem found");
    else if (launcher_status != 0 && overview->cause->severity != SEVERITY_ERROR)
        strbuf_printf(&line, "; %s", launcher_failure(job, launcher_status));
    return strbuf_finish(&line, job->words);
}

struct overview overview_of(const struct job *job, const struct findings *findings,
                            const struct render_options *options)
{
    struct overview overview = { .status = status_of(job, findings) };
    struct map hosts = { 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        time_t started = rank->started_ms / 1000;
        if (rank->host[0])
            map_put_index(&hosts, (uintptr_t)rank->host, 0);
        if (started > 0 && (overview.started == 0 || started < overview.started))
            overview.started = started;
        overview.unrecorded += rank->life == RANK_NO_STATE;
        overview.seconds = fmax(overview.seconds, ticks_seconds(rank->watch->tick));
        if (rank->status != STATUS_UNKNOWN && rank->status != STATUS_FINISHED)
            overview.longest_wait = fmax(overview.longest_wait, rank_idle_seconds(rank));
    }
    overview.hosts = hosts.count;
    map_free(&hosts);
    if (findings->list.count > 0 && findings->list.items[0]->severity != SEVERITY_NOTE)
        overview.cause = findings->list.items[0];
    else
        overview.unknown = what_is_unknown(job, overview.status, options->launcher_status);
    overview.headline = headline_of(job, findings, &overview, options->launcher_status);
    return overview;
}

const char *overview_verdict(const struct overview *overview)
{
    return overview->cause ? "fault" : overview->unknown ? "unknown" : "healthy";
}
