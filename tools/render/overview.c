#include "render/overview.h"

#include "base/human.h"
#include "model/describe.h"

#include <math.h>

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
    else if (ended_in_a_hang(findings, overview->cause))
        strbuf_printf(line, "had made no progress for %s when it ended", stalled.text);
    else
        strbuf_printf(line, "ended after %s, unfinished", ran.text);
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
