#include "load/liveness.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "load/reader.h"

#include <stdatomic.h>

enum { SAMPLE_RANKS = 64, POLL_NS = STATE_TICK_MS * 1000 * 1000 / 2 };

/* Many ticks, since a watchdog on a crowded host may be kept waiting. To call one rank silent
 * among living ones is the graver claim, and gets the longer wait. */
static const double JOB_SILENT_SECONDS = 0.4;
static const double RANK_SILENT_SECONDS = 1.0;

struct check {
    ARRAY(struct rank *) waiting;
    struct state **scratch;
    size_t workers;
    atomic_bool some_ended;
};

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
}

/* Returns whether the rank has shown life since its last reading. */
static bool reread(struct check *check, struct rank *rank, struct state *scratch)
{
    struct pulse *before = &rank->details->pulse;
    struct pulse now;
    if (!state_file_pulse(&rank->details->input.state, scratch, &now))
        return false;
    bool moved = now.progress != before->progress || now.ended != before->ended;
    if (now.ended != before->ended)
        check->some_ended = true;
    if (!moved && now.heartbeat == before->heartbeat)
        return false;
    rank->life = RANK_ALIVE;
    rank->moved |= moved;
    *before = now;
    return true;
}

static bool sample_shows_life(struct check *check, struct rank *const *ranks, size_t count,
                              double seconds)
{
    size_t sampled = count < SAMPLE_RANKS ? count : SAMPLE_RANKS;
    for (double deadline = clock_seconds() + seconds; sampled; pause_briefly()) {
        bool last = clock_seconds() >= deadline;
        for (size_t i = 0; i < sampled; i++)
            if (reread(check, ranks[i * count / sampled], check->scratch[0]))
                return true;
        if (last)
            break;
    }
    return false;
}

static void reread_waiting(size_t index, size_t worker, void *context)
{
    struct check *check = context;
    reread(check, check->waiting.items[index], check->scratch[worker]);
}

/* Leaves waiting the ranks that should have ticked, and did not. */
static void reread_all(struct check *check)
{
    for (double deadline = clock_seconds() + RANK_SILENT_SECONDS;; pause_briefly()) {
        bool last = clock_seconds() >= deadline;
        struct parallel_loop loop = { .count = check->waiting.count, .body = reread_waiting };
        loop.context = check;
        parallel_run(&loop, check->workers);

        check->waiting.count = 0;
        for (size_t i = 0; i < loop.count; i++) {
            struct rank *rank = check->waiting.items[i];
            if (rank->life != RANK_ALIVE && !rank->buffered)
                check->waiting.items[check->waiting.count++] = rank;
        }
        if (last || !check->waiting.count)
            return;
    }
}

/* The first reading of each rank brings its pulse up to date; the second is the test. */
static bool living_live_on(struct check *check, struct rank *ranks, size_t count)
{
    check->waiting.count = 0;
    for (size_t i = 0; i < count && check->waiting.count < SAMPLE_RANKS; i++) {
        if (ranks[i].life == RANK_ALIVE && !ranks[i].buffered) {
            reread(check, &ranks[i], check->scratch[0]);
            ARRAY_PUSH(&check->waiting, &ranks[i]);
        }
    }
    return !check->waiting.count || sample_shows_life(check, check->waiting.items,
                                                      check->waiting.count, RANK_SILENT_SECONDS);
}

bool liveness_check(struct rank *ranks, size_t count, double reading_seconds)
{
    struct check check = { 0 };
    for (size_t i = 0; i < count; i++)
        if (ranks[i].life != RANK_NO_STATE && !ranks[i].details->pulse.ended)
            ARRAY_PUSH(&check.waiting, &ranks[i]);
    check.workers = parallel_workers(check.waiting.count);
    check.scratch = xcalloc(check.workers, sizeof *check.scratch);
    for (size_t i = 0; i < check.workers; i++)
        check.scratch[i] = state_scratch_create();

    /* Half of the ranks have already had half of the first reading's time. */
    double patience = JOB_SILENT_SECONDS - reading_seconds / 2;
    bool steady = true;
    if (sample_shows_life(&check, check.waiting.items, check.waiting.count, patience)) {
        reread_all(&check);
        steady = !check.waiting.count || living_live_on(&check, ranks, count);
    }

    for (size_t i = 0; i < check.workers; i++)
        free(check.scratch[i]);
    free(check.scratch);
    ARRAY_FREE(&check.waiting);
    return steady && !check.some_ended;
}
