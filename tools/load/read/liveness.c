/* The second reading of a job that may be running: who is alive, and who has moved. */
#include "load/read/assemble.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "load/read/reader.h"

#include <stdatomic.h>

enum { SAMPLE_RANKS = 64, POLLS_BETWEEN_COPIES = 8, POLL_NS = STATE_TICK_MS * 1000 * 1000 / 2 };

/* Many ticks, since a watchdog on a crowded host may be kept waiting. To call one rank silent
 * among living ones is the graver claim, and gets the longer wait. */
static const double JOB_SILENT_SECONDS = 0.4;
static const double RANK_SILENT_SECONDS = 1.0;

struct check {
    ARRAY(struct rank *) waiting;
    struct state_file **files;
    size_t workers;
    atomic_bool some_ended;
};

static void pause_briefly(struct check *check)
{
    for (size_t i = 0; i < check->workers; i++)
        state_file_close(check->files[i]);
    nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
}

static bool read_pulse(struct state_file *file, const struct rank *rank, struct pulse *pulse)
{
    bool is_read = state_file_open(file, rank->details->state, rank->number);
    if (is_read)
        *pulse = state_file_pulse(file);
    return is_read;
}

/* Returns whether the rank has shown life since its last reading. */
static bool reread(struct check *check, struct rank *rank, struct state_file *file)
{
    struct pulse *before = &rank->details->notes->pulse;
    struct pulse now;
    if (!read_pulse(file, rank, &now))
        return false;
    bool moved = now.progress != before->progress || now.ended != before->ended;
    if (now.ended != before->ended || now.silent)
        check->some_ended = true;
    if (now.silent || (!moved && now.heartbeat == before->heartbeat))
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
    for (double deadline = clock_seconds() + seconds; sampled; pause_briefly(check)) {
        bool last = clock_seconds() >= deadline;
        for (size_t i = 0; i < sampled; i++)
            if (reread(check, ranks[i * count / sampled], check->files[0]))
                return true;
        if (last)
            break;
    }
    return false;
}

static void reread_waiting(size_t index, size_t worker, void *context)
{
    struct check *check = context;
    reread(check, check->waiting.items[index], check->files[worker]);
}

/* Leaves waiting the ranks that should have ticked, and did not. */
static void reread_all(struct check *check)
{
    for (double deadline = clock_seconds() + RANK_SILENT_SECONDS;; pause_briefly(check)) {
        bool last = clock_seconds() >= deadline;
        size_t count = check->waiting.count;
        parallel_run(count, parallel_workers(count), reread_waiting, check);

        check->waiting.count = 0;
        for (size_t i = 0; i < count; i++) {
            struct rank *rank = check->waiting.items[i];
            if (rank->life != RANK_ALIVE)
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
        if (ranks[i].life == RANK_ALIVE && !ranks[i].details->notes->pulse.copy) {
            reread(check, &ranks[i], check->files[0]);
            ARRAY_PUSH(&check->waiting, &ranks[i]);
        }
    }
    return !check->waiting.count || sample_shows_life(check, check->waiting.items,
                                                      check->waiting.count, RANK_SILENT_SECONDS);
}

static bool check_mapped(struct check *check, struct rank *ranks, size_t count,
                         double reading_seconds)
{
    check->waiting.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pulse *pulse = &ranks[i].details->notes->pulse;
        if (ranks[i].life != RANK_NO_STATE && !pulse->ended && !pulse->silent && !pulse->copy)
            ARRAY_PUSH(&check->waiting, &ranks[i]);
    }
    /* Half of the ranks have already had half of the first reading's time. */
    double patience = JOB_SILENT_SECONDS - reading_seconds / 2;
    if (!sample_shows_life(check, check->waiting.items, check->waiting.count, patience))
        return true;
    reread_all(check);
    return !check->waiting.count || living_live_on(check, ranks, count);
}

/* A keeper may be about to write that its ranks are gone. Returns whether a copy was renewed. */
static bool await_copies(struct check *check, double seconds)
{
    size_t count = check->waiting.count, sampled = count < SAMPLE_RANKS ? count : SAMPLE_RANKS;
    for (double deadline = clock_seconds() + seconds; sampled && clock_seconds() < deadline;) {
        for (int i = 0; i < POLLS_BETWEEN_COPIES; i++)
            pause_briefly(check);
        for (size_t i = 0; i < sampled; i++) {
            const struct rank *rank = check->waiting.items[i * count / sampled];
            struct pulse now = rank->details->notes->pulse;
            read_pulse(check->files[0], rank, &now);
            check->some_ended |= now.copy == COPY_NONE || now.copy == COPY_LAST;
            if (check->some_ended || now.heartbeat != rank->details->notes->pulse.heartbeat)
                return !check->some_ended;
        }
    }
    return false;
}

/* A copy has no heartbeat to watch: its rank lives if its keeper does. */
static void check_copies(struct check *check, struct rank *ranks, size_t count,
                         enum job_presence presence)
{
    double period = 0;
    bool is_running = presence == JOB_FOLLOWED || presence == JOB_GLANCED;
    check->waiting.count = 0;
    for (struct rank *rank = ranks; rank < ranks + count; rank++) {
        const struct pulse *pulse = &rank->details->notes->pulse;
        rank->stale |= pulse->copy && presence == JOB_SUCCEEDED;
        if (pulse->copy && pulse->copy != COPY_LAST) {
            ARRAY_PUSH(&check->waiting, rank);
            is_running |= pulse->copy != COPY_RECENT;
            period = pulse->period_seconds;
        }
    }
    bool must_wait = presence == JOB_UNKNOWN && !is_running;
    if (presence != JOB_GLANCED)
        is_running |= await_copies(check, must_wait ? 1.5 * period : JOB_SILENT_SECONDS);
    for (size_t i = 0; is_running && presence < JOB_ENDED && i < check->waiting.count; i++) {
        struct rank *rank = check->waiting.items[i];
        rank->life = RANK_ALIVE;
        rank->moved = rank->stale || rank->details->notes->pulse.copy == COPY_OVERDUE;
        rank->stale = false;
        rank->unseen_seconds = 0;
    }
}

bool liveness_check(struct rank *ranks, size_t count, enum job_presence presence,
                    double reading_seconds)
{
    if (presence == JOB_AT_REST)
        return true;
    struct check check = { .workers = parallel_workers(count) };
    check.files = xcalloc(check.workers, sizeof(struct state_file *));
    for (size_t i = 0; i < check.workers; i++)
        check.files[i] = state_file_create();

    bool steady = check_mapped(&check, ranks, count, reading_seconds);
    check_copies(&check, ranks, count, presence);

    for (size_t i = 0; i < check.workers; i++)
        state_file_destroy(check.files[i]);
    free(check.files);
    ARRAY_FREE(&check.waiting);
    return steady && !check.some_ended;
}
