#include "launch/supervisor.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/human.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "launch/pace.h"
#include "model/job.h"
#include "render/render.h"

enum {
    SAMPLE_MS = 500,
    FIRST_SAMPLE_MS = 50,
    SUSPENSION_SECONDS = 2,
    START_SECONDS = 5,
    UNCERTAIN_REPORTS_MAX = 5, /* a job that stalls at every step must not flood its output */
};

struct monitor {
    const struct plan *plan;
    int channel;
    struct watcher *watcher;
    struct pace pace;
    struct sighting sighting;
    double awake_since;
    struct words reported; /* the causes printed so far */
    double reported_stall; /* the age of a stall that was printed and may yet end; or 0 */
    bool said_no_logs;
    bool ended_the_job;
};

static void print_report(const struct plan *plan, const struct job *job,
                         const struct findings *findings, int launcher_status)
{
    struct render_options options = render_options_for(stderr);
    options.one_line = !plan->show_notes;
    options.launcher_status = launcher_status;
    struct strbuf report = { 0 };
    render_text(job, findings, &options, &report);
    fputs(strbuf_text(&report), stderr);
    strbuf_free(&report);
}

/* Summaries change as time passes, so a cause is known by its kind, ranks and first site. */
static bool is_news(struct monitor *monitor, const struct finding *cause)
{
    if (!cause->certain && monitor->reported.count >= UNCERTAIN_REPORTS_MAX)
        return false;
    const char *call = cause->sites.count ? cause->sites.items[0].call : NULL;
    char *key = xasprintf("%d %d %d %s %s", cause->kind, cause->certain, cause->world,
                          rankset_phrase(&cause->ranks).text, call ? call : "");
    bool news = !words_contain(&monitor->reported, key);
    if (news)
        words_add(&monitor->reported, key);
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

static bool must_end(const struct monitor *monitor, const struct findings *findings)
{
    if (monitor->plan->options.kill == KILL_CERTAIN)
        return findings_certain_hang(findings) != NULL;
    return monitor->plan->options.kill == KILL_TIMEOUT && findings->stalled &&
           clock_seconds() - monitor->awake_since >= monitor->pace.timeout;
}

static void end_the_job(struct monitor *monitor, const struct findings *findings)
{
    if (monitor->plan->options.kill == KILL_CERTAIN)
        say("ending job %s: it can never finish", monitor->plan->job);
    else
        say("ending job %s: no progress for %s", monitor->plan->job,
            human_duration(findings->stalled_seconds).text);
    char request = MONITOR_END_THE_JOB;
    monitor->ended_the_job = write(monitor->channel, &request, 1) == 1;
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

    const struct finding *cause = cause_of_hang(&findings);
    bool ending = must_end(monitor, &findings);
    if (cause ? is_news(monitor, cause) || (ending && !monitor->reported_stall) : ending) {
        print_report(monitor->plan, job, &findings, 0);
        monitor->reported_stall =
            cause && cause->kind == KIND_LIVELOCK ? 0 : sample->stalled_seconds;
    }
    if (ending)
        end_the_job(monitor, &findings);
    findings_free(&findings);
    job_destroy(job);
}

/* The job may be waiting in a queue, so this never ends it. */
static void await_logs(struct monitor *monitor)
{
    sighting_update(&monitor->sighting, getppid());
    double waited = clock_seconds() - monitor->awake_since;
    if (monitor->said_no_logs || waited < monitor->pace.timeout || waited < START_SECONDS)
        return;
    monitor->said_no_logs = true;
    silence_remark(monitor->plan, &monitor->sighting, waited);
}

/* Returns whether the job has any logs yet. */
static bool look(struct monitor *monitor)
{
    struct watcher_sample sample = watcher_sample(monitor->watcher);
    if (!sample.found) {
        await_logs(monitor);
        return false;
    }
    monitor->sighting.had_logs = true;
    if (sample.stalled_seconds < monitor->reported_stall / 2 && sample.ended == 0) {
        say("job %s is making progress again", monitor->plan->job);
        monitor->reported_stall = 0;
    }
    if (pace_wants_load(&monitor->pace, &sample, clock_seconds()))
        examine(monitor, &sample);
    return true;
}

/* Time in which the whole job was suspended, we with it, is not the job's stall. */
static bool launcher_ends_within(struct monitor *monitor, int milliseconds)
{
    struct pollfd ready = { .fd = monitor->channel, .events = POLLIN };
    double due = clock_seconds() + milliseconds / 1000.0;
    bool ended = poll(&ready, 1, milliseconds) > 0;
    if (clock_seconds() > due + SUSPENSION_SECONDS)
        monitor->awake_since = clock_seconds();
    return ended;
}

static enum monitor_verdict conclude(struct monitor *monitor, int status)
{
    const struct plan *plan = monitor->plan;
    if (monitor->ended_the_job) {
        say("ended job %s; for the report again: mpiwhy merge --job=%s %s", plan->job, plan->job,
            plan->options.dir);
        return MONITOR_ERRORS;
    }
    struct strbuf error = { 0 };
    struct job *job = watcher_load(monitor->watcher, status ? JOB_ENDED : JOB_SUCCEEDED, &error);
    if (!job)
        silence_explain(plan, &monitor->sighting, status,
                        watcher_sample(monitor->watcher).found ? strbuf_text(&error) : NULL);
    strbuf_free(&error);
    if (!job)
        return MONITOR_NO_LOGS;

    struct findings findings = { 0 };
    diagnose(job, &findings);
    print_report(plan, job, &findings, status);
    silence_explain_part(plan, job);
    bool errors = findings_count(&findings, SEVERITY_ERROR) > 0;
    findings_free(&findings);
    job_destroy(job);
    return errors ? MONITOR_ERRORS : MONITOR_CLEAN;
}

enum monitor_verdict monitor_run(const struct plan *plan, int channel)
{
    const char *directory = plan->options.dir;
    struct load_request request = { .paths = &directory, .path_count = 1, .job = plan->job };
    struct monitor monitor = { .plan = plan,
                               .channel = channel,
                               .awake_since = clock_seconds(),
                               .watcher = watcher_create(&request),
                               .pace = { .timeout = plan->options.timeout_ms / 1000.0 } };

    /* Early looks come fast, to catch sight of a short job that leaves no logs. */
    for (int pause = FIRST_SAMPLE_MS; !launcher_ends_within(&monitor, pause);) {
        bool found = monitor.ended_the_job || look(&monitor);
        pause = found || pause >= SAMPLE_MS ? SAMPLE_MS : pause + pause / 8;
    }
    int status = 0;
    enum monitor_verdict verdict = MONITOR_NO_LOGS;
    if (read(channel, &status, sizeof status) == sizeof status)
        verdict = conclude(&monitor, status);
    watcher_destroy(monitor.watcher);
    return verdict;
}
