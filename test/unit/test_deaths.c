/* The order of deaths and their explanations, from job models. */
#include "unit.h"

#include "model/last_words.h"
#include "support/deaths.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)
#define STACK_TOP UINT64_C(0x7ffd00000000)

static struct builder *b;

static void set_up(void)
{
    b = cluster_create(4);
}

static void tear_down(void)
{
    cluster_destroy(b);
}

static struct state_end *crash(int rank, double at, int line)
{
    struct state_end *end = cluster_end(b, rank, STATE_END_FAULT, at);
    end->fault =
        (struct state_fault){ SIGSEGV, SEGV_MAPERR, 0, STACK_TOP - MIB, STACK_TOP, 8 * MIB };
    builder_log(b, rank, "fault signal=11 stack=0x%" PRIx64, builder_site(b, "step", "a.c", line));
    return end;
}

static void terminate_all_but(int spared, double at)
{
    for (int rank = 0; rank < 4; rank++) {
        if (rank != spared)
            cluster_terminate(b, rank, at);
    }
}

static struct finding *expect_error(enum finding_kind kind, const char *ranks, bool certain)
{
    ck_assert_uint_eq(findings_count(cluster_diagnose(b), SEVERITY_ERROR), 1);
    struct finding *finding = expect_finding(kind, SEVERITY_ERROR, ranks);
    ck_assert_int_eq(finding->certain, certain);
    return finding;
}

static void expect_no_error(void)
{
    ck_assert_uint_eq(findings_count(cluster_diagnose(b), SEVERITY_ERROR), 0);
}

START_TEST(one_cause_on_two_ranks_is_one_finding)
{
    crash(3, 5, 10);
    crash(1, 5.1, 10);
    crash(0, 5.2, 20);
    cluster_terminate(b, 2, 6);
    struct finding *finding = expect_error(KIND_CRASH, "1,3", true);
    expect_words(finding, "rank 0 also ended, with SIGSEGV in step() at a.c:20");
    expect_words(finding, "1 other rank ended because of it");
}
END_TEST

START_TEST(an_earlier_error_is_the_reason_only_if_it_announces_the_end)
{
    struct last_words words;
    builder_log(b, 0, "last-words source=none calls-since=4 wrote=\"not converged: stopping\"");
    builder_log(b, 1, "last-words source=none calls-since=4 wrote=\"ERROR: will try again\"");
    ck_assert(rank_last_words(&builder_job(b)->ranks[0], &words) && words.source == WORDS_OUTPUT);
    ck_assert_str_eq(words.text, "not converged: stopping");
    ck_assert(rank_last_words(&builder_job(b)->ranks[1], &words) && words.source == WORDS_NONE);
}

START_TEST(a_clock_that_is_ahead_does_not_make_a_death_later)
{
    cluster_place(b, 2, 5);
    cluster_end(b, 2, STATE_END_ABORT, 5);
    crash(0, 6, 10);
    cluster_terminate(b, 1, 6.5);
    cluster_terminate(b, 3, 6.5);
    expect_error(KIND_ABORT, "2", true);
}
END_TEST

/* A moment apart on two hosts, or a second apart after a week of drift. */
START_TEST(ends_too_close_to_order_are_said_to_be)
{
    double at = _i ? 7 * 86400 : 5;
    cluster_place(b, 2, 1);
    cluster_end(b, 2, STATE_END_MPI_ERROR, at);
    crash(0, at + (_i ? 1 : 0.05), 10);
    cluster_terminate(b, 1, at + 2);
    cluster_terminate(b, 3, at + 2);
    expect_words(expect_error(KIND_CRASH, "0", false), "cannot be told");
}
END_TEST

START_TEST(a_rank_killed_with_the_rest_is_not_first)
{
    cluster_vanish(b, 1, 5);
    cluster_vanish(b, 2, 5.96);
    cluster_terminate(b, 0, 6);
    cluster_terminate(b, 3, 6);
    ck_assert_int_eq(expect_error(KIND_KILLED, "1", true)->layer, LAYER_UNKNOWN);
}
END_TEST

START_TEST(handlers_that_abort_on_sigterm_do_not_hide_a_kill)
{
    for (int rank = 0; rank < 3; rank++)
        cluster_end(b, rank, STATE_END_ABORT, 6);
    cluster_vanish(b, 3, 5);
    expect_error(KIND_KILLED, "3", false);
}
END_TEST

START_TEST(a_late_heartbeat_does_not_hide_a_crash)
{
    for (int rank = 0; rank < 3; rank++)
        cluster_vanish(b, rank, 5 + rank * 0.45);
    crash(3, 6, 10);
    expect_error(KIND_CRASH, "3", true);
}
END_TEST

START_TEST(a_library_that_gives_up_on_a_dead_peer_is_not_first)
{
    cluster_place(b, 1, 1);
    cluster_vanish(b, 1, 5);
    builder_log(b, 0, "mpi version=\"Open MPI v5\"");
    builder_enter(b, 0, (struct state_call){ .call = CALL_Barrier, .peer = PEER_NONE });
    cluster_end(b, 0, STATE_END_EXIT, 5.01);
    cluster_vanish(b, 2, 5.4);
    cluster_terminate(b, 3, 5.3);
    expect_words(expect_error(KIND_KILLED, "1", false), "rank 0 also ended, with MPI giving up");
}
END_TEST

START_TEST(a_broken_connection_of_mpis_is_not_the_programs_fault)
{
    cluster_place(b, 1, 1);
    builder_log(b, 0, "mpi version=\"Open MPI v4\"");
    builder_enter(b, 0, (struct state_call){ .call = CALL_Barrier, .peer = PEER_NONE });
    cluster_end(b, 0, STATE_END_SIGNAL, 5.01)->request =
        (struct state_request){ SIGPIPE, STATE_SENDER_SELF, 1 };
    for (int rank = 1; rank < 4; rank++) {
        if (rank == 1 && _i == 0)
            cluster_vanish(b, 1, 5);
        else
            cluster_terminate(b, rank, 6);
    }
    ck_assert_int_ne(expect_error(KIND_KILLED, _i ? "0" : "1", false)->layer, LAYER_APPLICATION);
}
END_TEST

START_TEST(an_exit_on_request_is_not_a_missing_finalize)
{
    terminate_all_but(-1, 6);
    cluster_end(b, 2, STATE_END_EXIT, 9);
    expect_no_error();
    expect_words(expect_finding(KIND_KILLED, SEVERITY_NOTE, "0-3"), "from outside with SIGTERM");
}
END_TEST

START_TEST(a_stopped_rank_in_a_job_killed_later_is_no_death)
{
    for (int rank = 0; rank < 4; rank++)
        cluster_vanish(b, rank, rank == 1 ? 2 : 4);
    expect_no_error();
    expect_words(expect_finding(KIND_KILLED, SEVERITY_NOTE, "0-3"), "cannot be told");
}
END_TEST

START_TEST(a_rank_that_the_launcher_never_missed_is_no_death)
{
    builder_busy(b, 1);
    cluster_vanish(b, 1, 5);
    terminate_all_but(1, 600);
    expect_no_error();
}
END_TEST

START_TEST(a_closed_terminal_ends_the_whole_job)
{
    terminate_all_but(-1, 6);
    for (int rank = 0; rank < 4; rank++) {
        builder_state(b, rank)->end.request.signal = SIGHUP;
        builder_state(b, rank)->end.request.sender = STATE_SENDER_KERNEL;
    }
    expect_no_error();
    expect_finding(KIND_KILLED, SEVERITY_NOTE, "0-3");
}
END_TEST

START_TEST(last_copies_show_a_kill_but_not_whose)
{
    for (int rank = 0; rank < 4; rank++)
        builder_copy(b, rank);
    const struct findings *findings = cluster_diagnose(b);
    ck_assert_uint_eq(findings->list.count, 1);
    ck_assert_int_eq(findings->list.items[0]->kind, KIND_KILLED);
    ck_assert_int_eq(findings->list.items[0]->severity, SEVERITY_NOTE);

    builder_busy(b, 2);
    struct state_watch *waiter = &builder_state(b, 0)->watch;
    waiter->progress_tick = waiter->tick - 1000 / STATE_TICK_MS;
    terminate_all_but(2, 60);
    expect_error(KIND_KILLED, "2", false);
}
END_TEST

START_TEST(a_neighbour_counts_the_kill_while_the_job_lives_on)
{
    for (int rank = 0; rank < 4; rank++) {
        builder_state(b, rank)->end.memory =
            (struct state_memory){ .resident = 900 * MIB, .oom_kills = rank != 1 };
        if (rank != 1)
            builder_alive(b, rank, false);
    }
    struct finding *finding = expect_error(KIND_KILLED, "1", false);
    ck_assert_int_eq(finding->layer, LAYER_SYSTEM);
    expect_words(finding, "900 MiB when last seen");
}
END_TEST

START_TEST(a_fault_in_a_handler_is_no_crash_yet)
{
    crash(1, 5, 10)->flags |= STATE_END_HANDLED;
    for (int rank = 0; rank < 4; rank++) {
        builder_busy(b, rank);
        builder_alive(b, rank, true);
    }
    expect_no_error();
    cluster_vanish(b, 1, 9);
    expect_error(KIND_CRASH, "1", true);
}
END_TEST

static const struct {
    uint64_t pointer_below_top, address_below_top, limit;
    bool overflow;
} faults[] = {
    { 16 * MIB, 16 * MIB + 8, 8 * MIB, true },
    { 1600 * MIB, 8 * MIB + 64, 8 * MIB, true }, /* an array that is filled from its far end */
    { MIB, 16 * MIB, 8 * MIB, false },           /* a wild index from a healthy stack */
    { MIB, STACK_TOP, 8 * MIB, false },
    { 16 * MIB, 16 * MIB + 8, STATE_UNLIMITED, false },
    { STACK_TOP / 2, STACK_TOP / 2 - MIB, 8 * MIB, false }, /* on a coroutine's stack */
};

START_TEST(an_overflow_is_told_from_other_faults)
{
    struct state_fault *fault = &crash(1, 5, 10)->fault;
    fault->stack_pointer = STACK_TOP - faults[_i].pointer_below_top;
    fault->address = STACK_TOP - faults[_i].address_below_top;
    fault->stack_size = faults[_i].limit;
    terminate_all_but(1, 6);
    const char *summary = expect_error(KIND_CRASH, "1", true)->summary;
    ck_assert_int_eq(strstr(summary, "stack overflow") != NULL, faults[_i].overflow);
}
END_TEST

START_TEST(a_truncation_shows_the_send)
{
    builder_call(b, 0,
                 (struct state_call){ .call = CALL_Send,
                                      .peer = 1,
                                      .bytes = 320,
                                      .site = builder_site(b, "main", "a.c", 13) });
    builder_enter(b, 1, (struct state_call){ .call = CALL_Recv, .peer = 0, .bytes = 256 });
    cluster_end(b, 1, STATE_END_MPI_ERROR, 5);
    builder_log(b, 1, "fatal-error text=\"message truncated\"");
    terminate_all_but(1, 6);
    struct finding *finding = expect_error(KIND_MPI_ERROR, "1", true);
    expect_words(finding, "rank 0 sent 320 bytes");
    expect_words(finding, "a.c:13");
}
END_TEST

START_TEST(a_returned_error_is_a_note_until_the_rank_fails)
{
    for (int rank = 0; rank < 4; rank++) {
        builder_log(b, rank, "mpi-error call=MPI_Send class=6 text=\"invalid rank\"");
        builder_finalize(b, rank);
    }
    ck_assert_uint_eq(cluster_diagnose(b)->list.count, 1);
    expect_finding(KIND_MPI_ERROR, SEVERITY_NOTE, "0-3");
    builder_state(b, 2)->end.code = 1;
    cluster_diagnose(b);
    ck_assert(!expect_finding(KIND_MPI_ERROR, SEVERITY_ERROR, "0-3")->follows);
    ck_assert(expect_finding(KIND_FAILED_EXIT, SEVERITY_ERROR, "2")->follows);
}
END_TEST

START_TEST(a_failed_exit_explains_the_launchers_signals)
{
    for (int rank = 1; rank < 3; rank++) {
        builder_finalize(b, rank);
        cluster_end(b, rank, STATE_END_FINALIZED, 10)->code = rank;
    }
    cluster_terminate(b, 0, 11);
    cluster_vanish(b, 3, 11);
    struct finding *finding = expect_error(KIND_FAILED_EXIT, "1-2", true);
    expect_words(finding, "rank 1 exited with status 1");
    expect_words(finding, "rank 2 exited with status 2");
    ck_assert_uint_eq(cluster_diagnose(b)->list.count, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_failed_exit_explains_the_launchers_signals);
    tcase_add_test(tests, one_cause_on_two_ranks_is_one_finding);
    tcase_add_test(tests, an_earlier_error_is_the_reason_only_if_it_announces_the_end);
    tcase_add_test(tests, a_clock_that_is_ahead_does_not_make_a_death_later);
    tcase_add_loop_test(tests, ends_too_close_to_order_are_said_to_be, 0, 2);
    tcase_add_test(tests, a_rank_killed_with_the_rest_is_not_first);
    tcase_add_test(tests, handlers_that_abort_on_sigterm_do_not_hide_a_kill);
    tcase_add_test(tests, a_late_heartbeat_does_not_hide_a_crash);
    tcase_add_test(tests, a_library_that_gives_up_on_a_dead_peer_is_not_first);
    tcase_add_loop_test(tests, a_broken_connection_of_mpis_is_not_the_programs_fault, 0, 2);
    tcase_add_test(tests, an_exit_on_request_is_not_a_missing_finalize);
    tcase_add_test(tests, a_stopped_rank_in_a_job_killed_later_is_no_death);
    tcase_add_test(tests, a_rank_that_the_launcher_never_missed_is_no_death);
    tcase_add_test(tests, a_closed_terminal_ends_the_whole_job);
    tcase_add_test(tests, last_copies_show_a_kill_but_not_whose);
    tcase_add_test(tests, a_neighbour_counts_the_kill_while_the_job_lives_on);
    tcase_add_test(tests, a_fault_in_a_handler_is_no_crash_yet);
    tcase_add_loop_test(tests, an_overflow_is_told_from_other_faults, 0, UNIT_COUNT(faults));
    tcase_add_test(tests, a_truncation_shows_the_send);
    tcase_add_test(tests, a_returned_error_is_a_note_until_the_rank_fails);
}
