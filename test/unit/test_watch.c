/* The watchdog on a state that is filled in by hand, in real time. Also under ThreadSanitizer. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/calls.h"
#include "format/names.h"
#include "record/store/store.h"
#include "record/tables/recorder.h"
#include "support/folders.h"
#include "support/stacks.h"
#include "unit.h"
#include "watchdog/call_text.h"
#include "watchdog/pause.h"
#include "watchdog/watch.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

enum { SECOND = 1000 / STATE_TICK_MS, WORLD = 77, SPLIT = 0xab };

static const struct {
    uint32_t earlier, timeout;
    bool is_typical;
    const char *expected; /* seconds, with q for quiet and s for stalled */
} SCHEDULES[] = {
    { 0, 60, true, "q1 2 4 8 16 32 s60 120 " },  { 3, 60, true, "q6 12 24 48 s60 120 " },
    { 3, 60, false, "q1 2 4 8 16 32 s60 120 " }, { 100, 60, true, "s60 120 " },
    { 0, 1, true, "s1 2 4 8 16 32 64 128 " },
};

START_TEST(looks_come_at_doubling_intervals)
{
    struct pause pause = { 0 };
    uint32_t start = SCHEDULES[_i].earlier * SECOND;
    char seen[128];
    struct textbuf text = textbuf_on(seen, sizeof seen);

    pause_end(&pause, start, SCHEDULES[_i].is_typical);
    for (uint32_t length = 0; length < 200 * SECOND; length++) {
        enum pause_due due = pause_advance(&pause, start + length, SCHEDULES[_i].timeout * SECOND);

        if (due == PAUSE_NOTHING)
            continue;
        textbuf_add(&text, due == PAUSE_QUIET ? "q" : due == PAUSE_STALL ? "s" : "");
        textbuf_add_int(&text, length / SECOND);
        textbuf_add(&text, " ");
    }
    ck_assert_str_eq(seen, SCHEDULES[_i].expected);
}
END_TEST

static const struct {
    struct state_call call;
    const char *text;
} CALLS[] = {
    { { .call = CALL_Recv,
        .type = TYPE_DERIVED,
        .count = 2,
        .bytes = 24,
        .peer = PEER_ANY,
        .tag = TAG_ANY,
        .team = WORLD },
      "MPI_Recv(2 x derived type, 24 bytes, from any rank, any tag, on MPI_COMM_WORLD)" },
    { { .call = CALL_Sendrecv, .peer = 1, .tag = 2, .receive = { PEER_FOREIGN - 3, 4, 0 } },
      "MPI_Sendrecv(to rank 1, tag 2, from remote rank 3, tag 4)" },
    { { .call = CALL_Reduce, .op = OP_USER, .peer = 5, .team = SPLIT, .collective.number = 9 },
      "MPI_Reduce(user operator, root rank 5, collective #9, on 0xab from MPI_Comm_split)" },
    { { .call = CALL_Waitany, .count = 1 }, "MPI_Waitany(1 request)" },
    { { .call = CALL_Finalize }, "MPI_Finalize()" },
};

START_TEST(calls_are_put_in_words)
{
    static struct state state;
    char words[256];
    struct textbuf text = textbuf_on(words, sizeof words);

    state.teams[0] = (struct state_team){ .id = WORLD, .flags = STATE_TEAM_WORLD };
    state.teams[1] = (struct state_team){ .id = SPLIT, .made_by = CALL_Comm_split };
    STATE_COUNT(&state, teams) = 2;
    call_text(&state, &CALLS[_i].call, &text);
    ck_assert_str_eq(words, CALLS[_i].text);
}
END_TEST

static struct state *state;

/* In MPI_Recv from the start, since the watchdog reads a stuck thread's records with no lock. */
static void start(const char *timeout)
{
    ck_assert_int_eq(chdir(unit_make_directory()), 0);
    ck_assert_ptr_nonnull(freopen("said", "w", stderr));
    setenv("MPIWHY_TIMEOUT", timeout, 1);
    state = store_open("logs", LINK_MAP, folder_keeper());
    recorder_start(state);
    state->summary.stage = STATE_RUNNING;
    state->threads[0].site = 3;
    STATE_COUNT(state, sites) = 4;
    *recorder_push(recorder_self) = (struct state_call){ .call = CALL_Recv, .peer = 2, .tag = 6 };
    recorder_rest(recorder_self, STATE_INSIDE);
    watch_start();
    watch_init_done();
}

static void await_flag(enum state_watch_flag flag, bool on)
{
    while (((LOAD(state->watch.flags) & flag) != 0) != on)
        usleep(2000);
}

static void await_long_waits(uint32_t count)
{
    while (LOAD(state->watch.long_waits) < count)
        usleep(2000);
}

static int count_in_log(const char *words)
{
    const char *text = state->first_events;
    const char *end = text + state_count(state, SECTION_first_events);
    int count = 0;

    for (; (text = memmem(text, (size_t)(end - text), words, strlen(words))); text++)
        count++;
    return count;
}

START_TEST(a_stall_is_logged_and_then_its_end)
{
    watch_set_phase("set up", 4);
    start("0.1");
    await_flag(STATE_WATCH_LOOKED, true);
    ck_assert(LOAD(state->watch.flags) & STATE_WATCH_STALLED);
    recorder_progress(recorder_self);
    await_long_waits(1);
    watch_stop();

    ck_assert_int_ge(count_in_log("what=\"MPI_Recv(from rank 2, tag 6)\""), 3);
    ck_assert_int_ge(count_in_log("state=inside call=MPI_Recv phase=\"set up\" step=4"), 2);
    ck_assert_int_eq(count_in_log(" wait-ended "), count_in_log(" stall "));
    ck_assert_uint_ge(STATE_COUNT(state, stacks), 1);
    ck_assert(state->stacks[0].flags & STATE_STACK_MAIN);
    ck_assert(state->watch.flags & STATE_WATCH_STOPPED);
    ck_assert_uint_gt(state->watch.samples, 0);
    ck_assert_uint_eq(state->watch.samples_in_mpi, state->watch.samples);
    ck_assert_uint_eq(state->sites[3].samples, state->watch.samples);
}
END_TEST

START_TEST(a_stall_that_keeps_coming_back_is_logged_more_rarely)
{
    enum { STALLS = 7 };

    start("0.1");
    for (uint32_t i = 0; i < STALLS; i++) {
        await_flag(STATE_WATCH_STALLED, true);
        recorder_progress(recorder_self);
        await_long_waits(i + 1);
    }
    watch_stop();
    ck_assert_int_eq(count_in_log(" repeat=4 waited-ms="), 1);
    ck_assert_int_eq(count_in_log(" repeat=5 waited-ms="), 0);
}
END_TEST

START_TEST(the_program_can_change_the_timeout)
{
    start("1h");
    ck_assert_double_eq(watch_set_timeout(INFINITY), 0);
    ck_assert_double_gt(watch_set_timeout(0.001), 1e6);
    await_flag(STATE_WATCH_STALLED, true);
    ck_assert(LOAD(state->watch.flags) & STATE_WATCH_OWN_TIMEOUT);

    ck_assert_double_eq(watch_set_timeout(NAN), 0.1);
    await_flag(STATE_WATCH_OWN_TIMEOUT, false);
    watch_stop();
    ck_assert_uint_eq(state->watch.timeout_ticks, 3600 * SECOND);
}
END_TEST

START_TEST(a_rank_with_no_descriptors_claims_nothing_about_its_threads)
{
    struct rlimit before;

    start("1h");
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, before.rlim_max });
    watch_set_timeout(0.1);
    await_flag(STATE_WATCH_LOOKED, true);
    watch_stop();
    setrlimit(RLIMIT_NOFILE, &before);
    ck_assert_uint_eq(state->watch.program_threads, 0);
}
END_TEST

static int status_of(pid_t child)
{
    int status;

    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

START_TEST(a_forked_child_has_no_watchdog)
{
    start("1h");
    pid_t child = fork();
    if (child == 0) {
        watch_set_phase("child", 1);
        watch_write_stacks("child");
        watch_stop();
        _exit(0);
    }
    ck_assert_int_eq(status_of(child), 0);
    watch_write_stacks("parent");
    watch_stop();
    ck_assert_str_eq(state->watch.phase, "");
    ck_assert_int_eq(count_in_log("reason=child"), 0);
    ck_assert_int_eq(count_in_log("stacks reason=parent"), 1);
}
END_TEST

START_TEST(the_watchdog_does_not_keep_a_process_alive)
{
    UNIT_SKIP_IF(IS_SANITIZED, "TSan has a thread that never ends, and ASan sees leaks in Check");
    pid_t child = fork();

    if (child == 0) {
        start("1h");
        pthread_exit(NULL);
    }
    ck_assert_int_eq(status_of(child), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, looks_come_at_doubling_intervals, 0, UNIT_COUNT(SCHEDULES));
    tcase_add_loop_test(tests, calls_are_put_in_words, 0, UNIT_COUNT(CALLS));
    tcase_add_test(tests, a_stall_is_logged_and_then_its_end);
    tcase_add_test(tests, a_stall_that_keeps_coming_back_is_logged_more_rarely);
    tcase_add_test(tests, the_program_can_change_the_timeout);
    tcase_add_test(tests, a_rank_with_no_descriptors_claims_nothing_about_its_threads);
    tcase_add_test(tests, a_forked_child_has_no_watchdog);
    tcase_add_test(tests, the_watchdog_does_not_keep_a_process_alive);
}
