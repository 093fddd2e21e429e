#include "launch/monitor.h"

#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/human.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "launch/marks.h"
#include "launch/verdict.h"
#include "options/options.h"
#include "render/render.h"

enum { SUSPENSION_SECONDS = 2, TIMEOUTS_FOR_A_SLOW_PHASE = 10 };

void monitor_print_report(const struct job *job, const struct findings *findings, bool one_line,
                          int launcher_status)
{
    struct render_options options = render_options_for(stderr);
    options.one_line = one_line;
    options.launcher_status = launcher_status;
    struct strbuf report = { 0 };
    render_text(job, findings, &options, &report);
    fputs(strbuf_text(&report), stderr);
    strbuf_free(&report);
}

/* Summaries change as time passes, so a cause is known by its kind, ranks and first site. */
static bool is_news(struct monitor *monitor, const struct finding *cause)
{
    if (!cause->certain && !monitor->guesses)
        return false;
    const char *call = cause->sites.count ? cause->sites.items[0].call : NULL;
    char *key = xasprintf("%d %d %d %s %s", cause->kind, cause->certain, cause->world,
                          rankset_phrase(&cause->ranks).text, call ? call : "");
    bool news = !words_contain(&monitor->reported, key);
    if (news)
        words_add(&monitor->reported, key);
    monitor->guesses -= news && !cause->certain;
    free(key);
    return news;
}

static const struct finding *cause_of_hang(const struct findings *findings)
{
    const struct finding *certain = findings_certain_hang(findings);
    const struct finding *livelock = findings_find(findings, KIND_LIVELOCK);
    if (!certain && livelock && livelock->severity == SEVERITY_ERROR)
        return livelock;
    if (certain || !findings->stalled || findings->list.count == 0)
        return certain;
    const struct finding *first = findings->list.items[0];
    return first->severity == SEVERITY_NOTE ? NULL : first;
}

/* Correct jobs also wait for minutes: for a rank that computes, for MPI_Init, for storage, or until
 * a timer or a loop of polls gives up. */
static bool may_be_slow_phase(const struct job *job, const struct findings *findings,
                              const struct finding *cause)
{
    JOB_FOR_EACH_RANK (rank, job)
        if (rank->status == STATUS_FROZEN || rank->status == STATUS_DEAD)
            return false;
    return cause != findings_certain_hang(findings) && cause->kind != KIND_TRANSPORT &&
           cause->kind != KIND_LIVELOCK;
}

static bool is_worth_printing(struct monitor *monitor, const struct job *job,
                              const struct findings *findings, bool ending)
{
    const struct finding *cause = cause_of_hang(findings);
    const char *folder = job->worlds.items[0]->folder;

    if (monitor->is_mute || mark_is_set(folder, MARK_JUDGING))
        return false;
    if (!monitor->is_unasked)
        return cause ? is_news(monitor, cause) || (ending && !monitor->reported_stall) : ending;
    if (monitor->reported_stall || mark_is_set(folder, MARK_HANG))
        return false;
    bool is_early = findings->stalled_seconds < TIMEOUTS_FOR_A_SLOW_PHASE * monitor->pace.timeout;
    return ending || (cause && !(is_early && may_be_slow_phase(job, findings, cause)) &&
                      is_news(monitor, cause));
}

static bool must_end(const struct monitor *monitor, const struct findings *findings)
{
    if (monitor->kill == KILL_CERTAIN)
        return findings_certain_hang(findings) != NULL;
    return monitor->kill == KILL_TIMEOUT && findings->stalled &&
           clock_seconds() - monitor->awake_since >= monitor->pace.timeout;
}

static void report_hang(struct monitor *monitor, const struct job *job,
                        const struct findings *findings, double stalled_seconds)
{
    const struct finding *cause = cause_of_hang(findings);

    monitor->job = lasting_printf("%s", job->id);
    monitor->folder = lasting_printf("%s", job->worlds.items[0]->folder);
    if (monitor->is_unasked)
        verdict_print(job, findings, cause);
    else
        monitor_print_report(job, findings, false, 0);
    mark_set(monitor->folder, MARK_HANG);
    monitor->reported_stall = cause && cause->kind == KIND_LIVELOCK ? 0 : stalled_seconds;
}

static void examine(struct monitor *monitor, const struct watcher_sample *sample)
{
    struct strbuf error = { 0 };
    struct job *job = watcher_load(monitor->watcher, JOB_FOLLOWED, &error);
    strbuf_free(&error);
    if (!job)
        return;
    struct findings findings = { 0 };
    diagnose(job, &findings);

    monitor->must_end = must_end(monitor, &findings);
    if (is_worth_printing(monitor, job, &findings, monitor->must_end))
        report_hang(monitor, job, &findings, sample->stalled_seconds);
    if (monitor->must_end && monitor->kill == KILL_CERTAIN)
        say("ending job %s: it can never finish", job->id);
    else if (monitor->must_end)
        say("ending job %s: no progress for %s", job->id,
            human_duration(findings.stalled_seconds).text);
    findings_free(&findings);
    job_destroy(job);
}

void monitor_saw_progress(struct monitor *monitor)
{
    if (!monitor->reported_stall)
        return;
    say("job %s is making progress again", monitor->job);
    mark_clear(monitor->folder, MARK_HANG);
    monitor->reported_stall = 0;
}

bool monitor_look(struct monitor *monitor)
{
    struct watcher_sample sample = watcher_sample(monitor->watcher);
    if (!sample.found)
        return false;
    if (sample.stalled_seconds < monitor->reported_stall / 2 && sample.ended == 0)
        monitor_saw_progress(monitor);
    if (pace_wants_load(&monitor->pace, &sample, clock_seconds()))
        examine(monitor, &sample);
    return true;
}

/* Time in which the whole job was suspended, we with it, is not the job's stall. */
bool monitor_wait(struct monitor *monitor, int channel, int milliseconds)
{
    struct pollfd ready = { .fd = channel, .events = POLLIN };
    double due = clock_seconds() + milliseconds / 1000.0;
    bool is_ready = poll(&ready, 1, milliseconds) > 0;
    if (clock_seconds() > due + SUSPENSION_SECONDS)
        monitor->awake_since = clock_seconds();
    return is_ready;
}
