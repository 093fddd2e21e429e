/* The monitor of `mpiwhy run`: it follows the job from its start, and reports at its end. */
#include "launch/supervisor.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "launch/marks.h"
#include "launch/monitor.h"
#include "launch/verdict.h"

enum {
    FIRST_SAMPLE_MS = 50,
    START_SECONDS = 5,
    UNCERTAIN_REPORTS_MAX = 5, /* a job that stalls at every step must not flood its output */
};

struct run {
    const struct plan *plan;
    int channel;
    struct monitor monitor;
    struct sighting sighting;
    bool said_no_logs;
    bool ended_the_job;
};

/* The job may be waiting in a queue, so this never ends it. */
static void await_logs(struct run *run)
{
    sighting_update(&run->sighting, getppid());
    double waited = clock_seconds() - run->monitor.awake_since;
    if (run->said_no_logs || waited < run->monitor.pace.timeout || waited < START_SECONDS)
        return;
    run->said_no_logs = true;
    silence_remark(run->plan, &run->sighting, waited);
}

/* Returns whether the job has any logs yet. */
static bool look(struct run *run)
{
    if (!monitor_look(&run->monitor)) {
        await_logs(run);
        return false;
    }
    run->sighting.had_logs = true;
    if (run->monitor.must_end)
        run->ended_the_job = write(run->channel, &(char){ MONITOR_END_THE_JOB }, 1) == 1;
    if (run->ended_the_job && run->monitor.folder)
        mark_set(run->monitor.folder, MARK_KILL);
    return true;
}

static void report(const struct plan *plan, const struct job *job, const struct findings *findings,
                   int status)
{
    monitor_print_report(job, findings, !plan->show_notes, status);
    if (verdict_is_interruption(job, findings))
        verdict_print_interruption(job, findings, false);
    silence_explain_part(plan, job);
    if (verdict_cause(job, findings) || !job->finished)
        mark_set(job->worlds.items[0]->folder, MARK_VERDICT);
}

static enum monitor_verdict conclude(struct run *run, int status)
{
    const struct plan *plan = run->plan;
    struct watcher *watcher = run->monitor.watcher;
    if (run->ended_the_job) {
        say("ended job %s; for the report again: mpiwhy merge --job=%s %s", plan->job, plan->job,
            plan->options.dir);
        return MONITOR_ERRORS;
    }
    struct strbuf error = { 0 };
    struct job *job = watcher_load(watcher, status ? JOB_ENDED : JOB_SUCCEEDED, &error);
    if (!job)
        silence_explain(plan, &run->sighting, status,
                        watcher_sample(watcher).found ? strbuf_text(&error) : NULL);
    strbuf_free(&error);
    if (!job)
        return MONITOR_NO_LOGS;

    struct findings findings = { 0 };
    diagnose(job, &findings);
    if (!run->monitor.is_mute)
        report(plan, job, &findings, status);
    bool errors = findings_count(&findings, SEVERITY_ERROR) > 0;
    findings_free(&findings);
    job_destroy(job);
    return errors ? MONITOR_ERRORS : MONITOR_CLEAN;
}

enum monitor_verdict monitor_run(const struct plan *plan, int channel)
{
    const char *directory = plan->options.dir;
    struct load_request request = { .paths = &directory, .path_count = 1, .job = plan->job };
    struct run run = { .plan = plan, .channel = channel };
    run.monitor = (struct monitor){
        .watcher = watcher_create(&request),
        .pace = { .timeout = plan->options.timeout_ms / 1000.0 },
        .kill = plan->options.kill,
        .is_mute = plan->options.report != REPORT_AUTO && !plan->show_notes,
        .guesses = UNCERTAIN_REPORTS_MAX,
        .awake_since = clock_seconds(),
    };

    /* Early looks come fast, to catch sight of a short job that leaves no logs. */
    for (int pause = FIRST_SAMPLE_MS; !monitor_wait(&run.monitor, channel, pause);) {
        bool found = run.ended_the_job || look(&run);
        pause = found || pause >= MONITOR_SAMPLE_MS ? MONITOR_SAMPLE_MS : pause + pause / 8;
    }
    int status = 0;
    enum monitor_verdict verdict = MONITOR_NO_LOGS;
    if (read(channel, &status, sizeof status) == sizeof status)
        verdict = conclude(&run, status);
    watcher_destroy(run.monitor.watcher);
    return verdict;
}
