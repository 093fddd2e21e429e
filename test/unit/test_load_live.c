/* A running job, played by the test through mapped files. The loader reports its progress between
 * its readings, so a change made there falls at a known moment, with no waiting on clocks. */
#include <signal.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "load/watcher.h"
#include "model/job.h"
#include "support/folders.h"
#include "unit.h"

enum { RANKS_MAX = 200, TICKS_PER_SECOND = 1000 / STATE_TICK_MS };

static struct state *states[RANKS_MAX];
static const char *logs;
static struct load_request request = { .paths = &logs, .path_count = 1 };
static struct strbuf error;

static void start_job(int size)
{
    logs = logs ? logs : unit_make_directory();
    struct folder_spec spec = { logs, "live", 1, size, .unfinished = true };
    folder_write(spec, 0, size - 1, states);
}

static void make_progress(struct state *state)
{
    state->watch.progress = state->threads[0].progress += 2;
    state->watch.progress_tick = state->watch.tick;
}

static void pass_seconds(int size, uint32_t seconds)
{
    for (int rank = 0; rank < size; rank++) {
        states[rank]->watch.heartbeat += seconds * TICKS_PER_SECOND;
        states[rank]->watch.tick += seconds * TICKS_PER_SECOND;
    }
}

/* A process that ticks for the first `size` ranks, and has rank `busy` progress. */
static pid_t start_ticking(int size, int busy)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child != 0)
        return child;
    for (; getppid() == parent; usleep(1000)) {
        for (int rank = 0; rank < size; rank++)
            states[rank]->watch.heartbeat++;
        make_progress(states[busy]);
    }
    _exit(0);
}

static void stop_ticking(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

START_TEST(a_rank_is_alive_only_if_its_heartbeat_moves)
{
    start_job(4);
    states[3]->end.how = STATE_END_ABORT;
    pid_t ticker = start_ticking(2, 1);
    struct job *job = load_job(&request, &error);
    stop_ticking(ticker);
    const struct rank *ranks = job->worlds.items[0]->ranks;
    ck_assert(job->running);
    ck_assert(ranks[0].life == RANK_ALIVE && !ranks[0].moved);
    ck_assert(ranks[1].life == RANK_ALIVE && ranks[1].moved);
    ck_assert(ranks[2].life == RANK_SILENT && ranks[3].life == RANK_ENDED);
    job_destroy(job);

    job = load_job(&request, &error);
    ck_assert(!job->running && job->worlds.items[0]->ranks[1].life == RANK_SILENT);
    job_destroy(job);
}

static void give_last_sign(size_t done, size_t total, void *context)
{
    void (**sign)(void) = context;
    if (done == total && *sign) {
        (*sign)();
        *sign = NULL;
    }
}

static void tick_once(void)
{
    states[0]->watch.heartbeat++;
}

static void call_abort(void)
{
    states[0]->end.how = STATE_END_ABORT;
}

/* Or else the last rank to be killed would be shown alive, waiting for a silent one. */
START_TEST(a_job_that_ends_while_it_is_read_is_read_again)
{
    void (*sign)(void) = _i ? call_abort : tick_once;
    start_job(2);
    request.progress = give_last_sign;
    request.context = &sign;
    struct job *job = load_job(&request, &error);
    ck_assert(!job->running);
    ck_assert_int_eq(job->worlds.items[0]->ranks[0].life, _i ? RANK_ENDED : RANK_SILENT);
    job_destroy(job);
}

START_TEST(the_watcher_tells_progress_from_a_stall)
{
    logs = unit_make_directory();
    struct watcher *watcher = watcher_create(&request);
    ck_assert(!watcher_sample(watcher).found);
    start_job(3);
    struct watcher_sample sample = watcher_sample(watcher);
    ck_assert(sample.found && sample.size == 3 && sample.sampled == 3 && sample.alive == 0);

    pass_seconds(3, 30);
    make_progress(states[1]);
    pass_seconds(3, 2);
    states[2]->end.how = STATE_END_EXIT;
    sample = watcher_sample(watcher);
    ck_assert(sample.alive == 2 && sample.progressed == 1 && sample.ended == 1);
    ck_assert_double_eq(sample.stalled_seconds, 2);
    ck_assert_double_eq(sample.longest_wait_seconds, 32);

    folder_write((struct folder_spec){ logs, "later", 2, 1, .started = 99 }, 0, 0, NULL);
    ck_assert_int_eq(watcher_sample(watcher).size, 3);
    folder_write((struct folder_spec){ logs, "live", 3, 2, .parent = 1 }, 0, 1, NULL);
    ck_assert_uint_eq(watcher_sample(watcher).sampled, 5);
    watcher_destroy(watcher);
}

START_TEST(a_copy_of_a_busy_rank_is_no_stall)
{
    start_job(1);
    states[0]->header.flags |= STATE_COPY;
    states[0]->header.period_ms = 10000;
    states[0]->header.copied_ms = time(NULL) * INT64_C(1000);
    pass_seconds(1, 30);
    struct watcher *watcher = watcher_create(&request);
    ck_assert_double_eq(watcher_sample(watcher).stalled_seconds, 0);
    states[0]->watch.flags |= STATE_WATCH_QUIET;
    ck_assert_double_ge(watcher_sample(watcher).stalled_seconds, 30);
    watcher_destroy(watcher);
}

static struct job *load_copies(enum job_presence presence)
{
    struct watcher *watcher = watcher_create(&request);
    struct job *job = watcher_load(watcher, presence, &error);
    watcher_destroy(watcher);
    return job;
}

START_TEST(a_copy_is_of_the_present_only_while_its_keeper_lives)
{
    int ready[2];
    char byte;
    logs = unit_make_directory();
    ck_assert_int_eq(pipe(ready), 0);
    pid_t keeper = fork();
    if (keeper == 0) {
        folder_write((struct folder_spec){ logs, "copied", 1, 2, .unfinished = true }, 0, 1, NULL);
        close(ready[1]);
        pause();
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &byte, 1), 0);
    struct job *job = load_copies(JOB_UNKNOWN);
    stop_ticking(keeper);
    const struct rank *rank = job->worlds.items[0]->ranks;
    ck_assert(job->running && rank->life == RANK_ALIVE && rank->moved && !rank->stale);
    job_destroy(job);

    job = load_copies(JOB_FOLLOWED);
    rank = job->worlds.items[0]->ranks;
    ck_assert(!job->running && rank->life == RANK_SILENT && rank->stale);
    job_destroy(job);
}

/* As seen from another host, which the keeper's lock does not reach. */
START_TEST(a_copy_without_a_lock_is_waited_for_until_it_is_overdue)
{
    start_job(1);
    states[0]->header.flags |= STATE_COPY;
    states[0]->header.lock = 0;
    states[0]->header.period_ms = 1000;
    states[0]->header.copied_ms = (time(NULL) + 1) * INT64_C(1000);
    states[0]->watch.flags |= STATE_WATCH_QUIET;
    pid_t ticker = _i == 0 ? start_ticking(1, 0) : 0;
    struct job *job = load_copies(_i == 2 ? JOB_SUCCEEDED : JOB_UNKNOWN);
    if (ticker)
        stop_ticking(ticker);
    ck_assert_int_eq(job->running, _i == 0);
    ck_assert_int_eq(job->worlds.items[0]->ranks->stale, _i == 2);
    job_destroy(job);
}

START_TEST(the_watcher_opens_few_files_however_many_hosts_there_are)
{
    int notes = inotify_init1(IN_NONBLOCK);
    const char *folder = NULL;
    logs = unit_make_directory();
    for (int host = 0; host < RANKS_MAX; host++) {
        struct folder_spec spec = { logs, "live", 1, RANKS_MAX, .host = host };
        folder = folder_write(spec, host, host, NULL);
    }
    inotify_add_watch(notes, folder, IN_OPEN);

    struct watcher *watcher = watcher_create(&request);
    for (int second = 0; second < 3; second++) {
        static char opens[RANKS_MAX * 1024];
        ck_assert_uint_eq(watcher_sample(watcher).sampled, WATCHER_SAMPLE_RANKS - 1);
        ssize_t length = read(notes, opens, sizeof opens), count = 0;
        for (ssize_t at = 0; at < length; count++)
            at += (ssize_t)sizeof(struct inotify_event) + ((struct inotify_event *)&opens[at])->len;
        ck_assert_int_ge(count, WATCHER_SAMPLE_RANKS - 1);
        ck_assert_int_le(count, (second ? 1 : 2) * (WATCHER_SAMPLE_RANKS + 2));
    }
    watcher_destroy(watcher);
}
END_TEST

START_TEST(a_load_brings_the_one_busy_rank_into_the_sample)
{
    enum { UNSAMPLED = 1 };
    start_job(RANKS_MAX);
    pass_seconds(RANKS_MAX, 30);
    pid_t ticker = start_ticking(RANKS_MAX, UNSAMPLED);
    struct watcher *watcher = watcher_create(&request);
    struct watcher_sample sample = watcher_sample(watcher);
    ck_assert(sample.sampled <= WATCHER_SAMPLE_RANKS && sample.stalled_seconds >= 30);

    struct job *part = watcher_load_sample(watcher, &error);
    ck_assert_int_eq(part->worlds.items[0]->size, RANKS_MAX);
    ck_assert_int_eq(part->worlds.items[0]->ranks[UNSAMPLED].life, RANK_NO_STATE);
    job_destroy(part);

    job_destroy(watcher_load(watcher, JOB_FOLLOWED, &error));
    sample = watcher_sample(watcher);
    stop_ticking(ticker);
    ck_assert(sample.sampled == WATCHER_SAMPLE_RANKS && sample.stalled_seconds == 0);
    watcher_destroy(watcher);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_rank_is_alive_only_if_its_heartbeat_moves);
    tcase_add_loop_test(tests, a_job_that_ends_while_it_is_read_is_read_again, 0, 2);
    tcase_add_test(tests, the_watcher_tells_progress_from_a_stall);
    tcase_add_test(tests, a_copy_of_a_busy_rank_is_no_stall);
    tcase_add_test(tests, a_copy_is_of_the_present_only_while_its_keeper_lives);
    tcase_add_loop_test(tests, a_copy_without_a_lock_is_waited_for_until_it_is_overdue, 0, 3);
    tcase_add_test(tests, the_watcher_opens_few_files_however_many_hosts_there_are);
    tcase_add_test(tests, a_load_brings_the_one_busy_rank_into_the_sample);
}
