/* The verdict while some rank lives to print it. */
#include "monitor/tasks.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "diagnose/diagnose.h"
#include "launch/marks.h"
#include "launch/monitor.h"
#include "launch/verdict.h"
#include "model/rank_facts.h"

/* In seconds from the start. Ranks that fail alike do so at about the same time. */
#define GATHER 0.1
#define SETTLED 1.5
#define FIRST_TURN 2.0
#define LAST_TURN 3.0

/* Ranks also wait this long for a rank that has died on another host. */
#define WAIT_BEHIND_A_DEATH 10.0

static int follow(const struct order *order, struct watcher *watcher)
{
    double timeout = order->timeout_ms / 1000.0;
    struct monitor monitor = {
        .watcher = watcher,
        .pace = { .timeout = timeout },
        .kill = order->kill,
        .is_mute = order->is_mute,
        .is_unasked = true,
        .guesses = !order->has_reported_hang,
        .awake_since = clock_seconds() - timeout,
    };

    do {
        monitor_look(&monitor);
        if (monitor.must_end)
            return ORDER_END_THE_JOB;
    } while (!monitor_wait(&monitor, STDIN_FILENO, MONITOR_SAMPLE_MS));
    monitor_saw_progress(&monitor);
    return 0;
}

static void sleep_until(double time)
{
    double left = time - clock_seconds();
    if (left > 0)
        usleep((useconds_t)(left * 1e6));
}

/* A rank's own death is clear at once. A signal may be on its way to the other ranks too, and files
 * are only judged as their ranks exit. */
static bool is_settled(const struct job *job, const struct findings *findings)
{
    const struct finding *cause = verdict_cause(job, findings);
    bool is_exiting = false;

    JOB_FOR_EACH_RANK (rank, job)
        is_exiting |= (rank->end->flags & STATE_END_NOT_EXITED) != 0;
    if (verdict_is_death(cause) && cause->kind != KIND_KILLED)
        return true;
    return !job->running && !is_exiting;
}

static bool only_lost_a_peer(const struct job *job, const struct finding *cause)
{
    JOB_FOR_EACH_RANK (rank, job)
        if (verdict_is_death(cause) && finding_blames(cause, rank))
            return death_is_library_exit(rank);
    return false;
}

/* Hosts that share no folder cannot agree on who speaks. Rank 0's does so at once, unless what it
 * sees may follow from a death elsewhere. The others speak only of a death that ends the job, and
 * in turn: the launcher ends them once the first has spoken and let its rank go. */
static bool await_turn(const struct order *order, const struct job *job,
                       const struct findings *findings, double start)
{
    const struct finding *cause = verdict_cause(job, findings);
    double idle = findings->stalled_seconds;

    if (only_lost_a_peer(job, cause))
        return false;
    if (order->first_rank == 0)
        return !verdict_is_interruption(job, findings) || findings_certain_hang(findings) ||
               order->hang_stands || idle < 1 || idle > WAIT_BEHIND_A_DEATH;
    if (!verdict_is_death(cause) || job->finished)
        return false;
    double share = (double)order->first_rank / job->rank_count;
    sleep_until(start + FIRST_TURN + share * (LAST_TURN - FIRST_TURN));
    return true;
}

static bool may_speak(const struct order *order, const struct job *job,
                      const struct findings *findings, double start)
{
    if (order->is_spawned && job->worlds.count > 1)
        return mark_set(job->worlds.items[0]->folder, MARK_JUDGING);
    return !verdict_unseen_ranks(job) || await_turn(order, job, findings, start);
}

static int conclude(const struct order *order, struct watcher *watcher)
{
    double start = clock_seconds();
    bool is_done = false, has_spoken = false;

    while (!is_done) {
        sleep_until(clock_seconds() + GATHER);
        double before = clock_seconds();
        struct strbuf error = { 0 };
        struct job *job = watcher_load(watcher, JOB_FOLLOWED, &error);
        strbuf_free(&error);
        if (!job)
            break;
        struct findings findings = { 0 };
        diagnose(job, &findings);
        double next_end = 2 * clock_seconds() - before + GATHER;
        is_done = is_settled(job, &findings) || next_end > start + SETTLED;
        if (is_done && may_speak(order, job, &findings, start)) {
            job->running = false; /* it is only waiting for us */
            has_spoken = verdict_print_end(job, &findings, false, order->hang_stands);
            if (has_spoken && order->is_spawned)
                mark_set(job->worlds.items[0]->folder, MARK_VERDICT);
        }
        findings_free(&findings);
        job_destroy(job);
    }
    return has_spoken ? ORDER_CONCLUDED : 0;
}

int task_from_keeper(const struct order *order)
{
    char unstored[32];
    const char *paths[2];
    struct load_request request = { .paths = paths };

    snprintf(unstored, sizeof unstored, "/proc/self/fd/%d", order->unstored);
    if (order->folder[0])
        paths[request.path_count++] = order->folder;
    if (order->unstored >= 0)
        paths[request.path_count++] = unstored;

    struct watcher *watcher = watcher_create(&request);
    int status = order->task == ORDER_FOLLOW ? follow(order, watcher) : conclude(order, watcher);
    watcher_destroy(watcher);
    return status;
}
