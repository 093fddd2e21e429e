/* Which kind each hang gets, whom it blames, and what it says. */
#include "format/names.h"
#include "support/verdict.h"
#include "unit.h"

#include <string.h>

enum { MANY_RANKS = 2000, SECOND_COMM = 40 };

static void add_comm(uint64_t id, int first, int size)
{
    for (int i = 0; i < size; i++)
        builder_team(built, first + i, (struct state_team){ .id = id, .rank = i, .size = size });
}

static size_t count_problems(void)
{
    const struct findings *findings = verdict_all();
    return findings->list.count - findings_count(findings, SEVERITY_NOTE);
}

START_TEST(a_tie_blames_all_and_a_majority_the_rest)
{
    verdict_start(4);
    for (int rank = 0; rank < 4; rank++)
        builder_enter(built, rank, rank <= _i ? CALL(Barrier) : CALL(Alltoallv));
    static const char *const verdicts[] = { "collective-mismatch 0 certain",
                                            "collective-mismatch 0-3 certain",
                                            "collective-mismatch 3 certain" };
    ASSERT_VERDICT(verdicts[_i]);
    ck_assert_uint_eq(count_problems(), 1);
}
END_TEST

START_TEST(a_mismatch_that_mpi_let_pass_explains_the_wait_after_it)
{
    verdict_start(2);
    builder_call(built, 0, CALL(Barrier));
    builder_enter(built, 0, CALL(Alltoallv));
    builder_call(built, 1, CALL(Alltoallv));
    builder_enter(built, 1, CALL(Finalize));
    ASSERT_VERDICT("collective-mismatch 0-1 certain");
    ck_assert_uint_eq(count_problems(), 1);
    ck_assert_ptr_nonnull(findings_certain_hang(verdict_all()));
}
END_TEST

START_TEST(an_old_mismatch_is_found_between_ranks_that_are_far_apart)
{
    verdict_start(3);
    for (int rank = 0; rank < 3; rank++)
        for (int step = 1; step <= 600 + 400 * rank; step++)
            builder_call(built, rank,
                         CALL(Reduce, .op = OP_FIRST_NAMED + (rank == 1 && step == 20)));
    ASSERT_VERDICT("collective-mismatch 1 certain");
    ASSERT_SAYS("between collectives #17 and #32");
}
END_TEST

START_TEST(a_last_collective_that_one_rank_left_out_is_found_at_the_end)
{
    verdict_start(3);
    for (int rank = 0; rank < 3; rank++) {
        if (rank != 1)
            builder_call(built, rank, CALL(Bcast));
        builder_finalize(built, rank);
    }
    ASSERT_VERDICT("collective-mismatch 1 certain");
    ASSERT_SAYS("rank 1 called MPI_Finalize where the other 2 ranks called MPI_Bcast");
    ck_assert_ptr_null(findings_certain_hang(verdict_all()));
}
END_TEST

START_TEST(detaching_a_buffer_waits_for_the_messages_in_it)
{
    verdict_start(2);
    builder_call(built, 0, CALL(Bsend, .peer = 1));
    builder_enter(built, 0, CALL(Buffer_detach));
    builder_enter(built, 1, CALL(Barrier));
    ASSERT_VERDICT("deadlock 0-1");
}
END_TEST

START_TEST(a_rank_that_stopped_inside_a_call_is_known_after_the_kill)
{
    const uint64_t second = 1000 * 1000 * 1000;
    verdict_start(2);
    for (int rank = 0; rank < 2; rank++) {
        builder_enter(built, rank, CALL(Barrier));
        builder_state(built, rank)->end.ready_ns = second;
        builder_state(built, rank)->end.alive_ns = rank ? 20 * second : 60 * second;
    }
    ASSERT_VERDICT("stalled-rank 1");
}
END_TEST

START_TEST(a_delivered_send_that_a_library_never_awaits_is_only_a_note)
{
    verdict_start(2);
    struct state_call send = CALL(Isend, .peer = 1);
    send.site = _i ? send.site : 0;
    builder_call(built, 0, send);
    builder_call(built, 1, CALL(Recv, .peer = 0));
    for (int rank = 0; rank < 2; rank++)
        builder_finalize(built, rank);
    ck_assert_int_eq(findings_find(verdict_all(), KIND_MESSAGE_MISMATCH)->severity,
                     _i ? SEVERITY_WARNING : SEVERITY_NOTE);
}
END_TEST

START_TEST(an_earlier_wildcard_may_have_taken_the_message)
{
    verdict_start(3);
    builder_call(built, 0, CALL(Irecv, .peer = PEER_ANY));
    builder_enter(built, 0, CALL(Recv, .peer = 2));
    for (int rank = 2; rank > _i; rank--)
        builder_call(built, rank, CALL(Send, .peer = 0));
    for (int rank = 1; rank < 3; rank++)
        builder_enter(built, rank, CALL(Barrier));
    ASSERT_VERDICT("deadlock 0,2");
    ASSERT_SAYS("was posted earlier");
}
END_TEST

START_TEST(one_line_that_upsets_many_communicators_is_one_finding)
{
    verdict_start(30);
    for (int first = 0; first < 30; first += 3)
        add_comm(SECOND_COMM + (uint64_t)first, first, 3);
    for (int rank = 0; rank < 30; rank++) {
        uint64_t row = SECOND_COMM + (uint64_t)(rank - rank % 3);
        builder_enter(built, rank,
                      rank % 3 ? CALL(Barrier, .team = row) : CALL(Alltoallv, .team = row));
    }
    ck_assert_uint_eq(count_problems(), 1);
    ck_assert_uint_eq(verdict_first()->ranks.count, 10);
    ASSERT_SAYS("in 9 more groups");
}
END_TEST

START_TEST(several_old_strays_are_told_apart)
{
    verdict_start(2);
    static const int tags[] = { 7, 500, 31, 7 };
    for (int i = 0; i < UNIT_COUNT(tags); i++)
        builder_call(built, 0, CALL(Send, .peer = 1, .tag = tags[i]));
    builder_enter(built, 0, CALL(Barrier));
    builder_enter(built, 1, CALL(Recv, .peer = 0, .tag = _i ? 31 : 30));
    ASSERT_VERDICT(_i ? "transport 0-1" : "message-mismatch 0-1 certain");
    ASSERT_SAYS(_i ? "which has been sent" : "which sent tag 31");
}
END_TEST

START_TEST(a_send_misses_a_receive_that_is_not_awaited)
{
    verdict_start(2);
    builder_enter(built, 0, CALL(Ssend, .peer = 1, .tag = 4));
    builder_call(built, 1, CALL(Irecv, .peer = _i ? PEER_ANY : 0, .tag = 5));
    builder_enter(built, 1, CALL(Barrier));
    ASSERT_VERDICT(_i ? "deadlock 0-1 certain" : "message-mismatch 0-1 certain");
}
END_TEST

START_TEST(early_messages_to_a_collector_are_no_mismatch)
{
    verdict_start(4);
    builder_enter(built, 0, CALL(Recv, .peer = 1));
    for (int rank = 1; rank < 4; rank++) {
        if (rank > 1)
            builder_call(built, rank, CALL(Send, .peer = 0));
        builder_enter(built, rank, CALL(Finalize));
    }
    ASSERT_VERDICT("finished-peer 1 certain");
}
END_TEST

START_TEST(separate_hangs_are_reported_in_order_of_precedence)
{
    verdict_start(6);
    builder_enter(built, 0, CALL(Recv, .peer = 1));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    builder_enter(built, 2, CALL(Recv, .peer = 3));
    builder_enter(built, 3, CALL(Finalize));
    builder_enter(built, 4, CALL(Recv, .peer = 5, .tag = 1));
    builder_enter(built, 5, CALL(Ssend, .peer = 4, .tag = 2));
    ck_assert_uint_eq(count_problems(), 3);
    struct finding *const *list = verdict_all()->list.items;
    ck_assert_int_eq(list[0]->kind, KIND_MESSAGE_MISMATCH);
    ck_assert_int_eq(list[1]->kind, KIND_FINISHED_PEER);
    ck_assert_int_eq(list[2]->kind, KIND_DEADLOCK);
}
END_TEST

START_TEST(the_hint_for_a_finished_peer_fits_the_language)
{
    static const char *const files[] = { "main.c", "main.py", "main.f90" };
    static const char *const hints[] = { "call MPI_Abort.", "python -m mpi4py", "STOP" };
    verdict_start(2);
    struct state_call barrier = { .call = CALL_Barrier };
    barrier.site = builder_site(built, "main", files[_i], 3);
    builder_enter(built, 0, barrier);
    builder_finalize(built, 1);
    ASSERT_VERDICT("finished-peer 1 certain");
    ASSERT_SAYS(hints[_i]);
}
END_TEST

START_TEST(a_hang_of_many_ranks_reads_like_one_of_few)
{
    verdict_start(MANY_RANKS);
    for (int rank = 0; rank < MANY_RANKS; rank++) {
        const int peers[] = { (rank + 1) % MANY_RANKS, rank ^ 1, PEER_ANY };
        builder_enter(built, rank, CALL(Recv, .peer = peers[_i]));
    }
    ASSERT_VERDICT("deadlock 0-1999 certain");
    ck_assert_uint_eq(count_problems(), 1);
    ck_assert_uint_lt(strlen(verdict_words()), 800);
    ck_assert_uint_eq(verdict_all()->waits.groups.count, 1);
    ck_assert(verdict_all()->waits.edges.items[0].in_cycle);
}
END_TEST

static struct state_stack *stall_rank_one(void)
{
    verdict_start(3);
    builder_enter(built, 0, CALL(Recv, .peer = 1));
    builder_enter(built, 2, CALL(Recv, .peer = 0));
    const uint64_t frames[] = { builder_site(built, "f", "f.c", 1),
                                builder_site(built, "g", "g.c", 2), verdict_site(3) };
    return builder_stack(built, 1, frames, 3);
}

START_TEST(a_stalled_rank_is_told_hung_or_slow)
{
    struct state_stack *stack = stall_rank_one();
    stack->looks = 3;
    stack->steady = _i ? 1 : 2;
    for (int rank = 0; rank < 3; rank++)
        builder_alive(built, rank, false);
    ASSERT_VERDICT("stalled-rank 1");
    ASSERT_SAYS(_i ? "may be slow" : "looping in f() at f.c:1");
    ck_assert_int_eq(verdict_first()->severity, _i ? SEVERITY_WARNING : SEVERITY_ERROR);
}
END_TEST

START_TEST(a_rank_that_waits_for_a_device_is_storage)
{
    struct state_stack *stack = stall_rank_one();
    stack->activity = STATE_ACTIVITY_SYSCALL;
    stack->flags |= _i ? STATE_STACK_UNINTERRUPTIBLE : 0;
    strcpy(stack->syscall, "fsync");
    strcpy(stack->file, "/data/out");
    ASSERT_SAYS("fsync on /data/out");
    ck_assert_int_eq(verdict_first()->layer, _i ? LAYER_STORAGE : LAYER_APPLICATION);
}
END_TEST

START_TEST(a_pause_under_the_timeout_is_a_note_while_the_job_runs)
{
    stall_rank_one();
    for (int rank = 0; rank < 3; rank++)
        builder_state(built, rank)->watch.timeout_ticks *= 100;
    ck_assert_int_eq(verdict_first()->severity, SEVERITY_WARNING);
    for (int rank = 0; rank < 3; rank++)
        builder_alive(built, rank, false);
    ASSERT_VERDICT("none");
    ck_assert_ptr_nonnull(findings_find(verdict_all(), KIND_STALLED_RANK));
}
END_TEST

START_TEST(the_picture_leads_to_the_blamed_rank)
{
    stall_rank_one();
    const struct wait_picture *picture = &verdict_all()->waits;
    ck_assert_uint_eq(picture->groups.count, 3);
    ck_assert_uint_eq(picture->edges.count, 2);
    const struct wait_group *awaited = &picture->groups.items[picture->edges.items[0].to];
    ck_assert(awaited->blamed && awaited->state == STATUS_OUTSIDE);
    ck_assert_str_eq(picture->groups.items[2].waits_for, "a message from rank 0 with tag 0");
}
END_TEST

START_TEST(a_death_explains_the_waits_behind_it)
{
    stall_rank_one();
    struct state_end *end = &builder_state(built, 1)->end;
    end->how = STATE_END_ABORT;
    ck_assert_int_eq(verdict_first()->kind, KIND_ABORT);
    ck_assert_uint_eq(count_problems(), 1);
}
END_TEST

START_TEST(finalize_that_never_returns_is_transport)
{
    verdict_start(2);
    for (int rank = 0; rank < 2; rank++)
        builder_enter(built, rank, CALL(Finalize));
    ASSERT_VERDICT("transport 0-1");
}
END_TEST

START_TEST(with_no_cause_the_least_advanced_rank_comes_first)
{
    verdict_start(3);
    for (int rank = 0; rank < 3; rank++) {
        for (int step = 0; step < (rank == 1 ? 2 : 5); step++)
            builder_call(built, rank, CALL(Bcast));
        builder_enter(built, rank, CALL(Buffer_detach));
    }
    ASSERT_VERDICT("unexplained 1");
    ASSERT_SAYS("least advanced ranks:\nrank 1\t");
}
END_TEST

START_TEST(a_wait_that_ended_is_a_note_on_the_rank_that_was_away)
{
    verdict_start(2);
    builder_log(built, 0, "wait-ended waited-ms=7000 state=inside call=MPI_Barrier");
    builder_log(built, 1, "wait-ended waited-ms=7000 state=outside call=MPI_Init");
    for (int rank = 0; rank < 2; rank++)
        builder_finalize(built, rank);
    ASSERT_VERDICT("none");
    ck_assert_str_eq(findings_find(verdict_all(), KIND_LONG_WAIT)->summary,
                     "rank 1 spent 7 s outside MPI while others waited, and then went on");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, verdict_tear_down);
    tcase_add_loop_test(tests, a_tie_blames_all_and_a_majority_the_rest, 0, 3);
    tcase_add_test(tests, a_mismatch_that_mpi_let_pass_explains_the_wait_after_it);
    tcase_add_test(tests, an_old_mismatch_is_found_between_ranks_that_are_far_apart);
    tcase_add_test(tests, a_last_collective_that_one_rank_left_out_is_found_at_the_end);
    tcase_add_test(tests, detaching_a_buffer_waits_for_the_messages_in_it);
    tcase_add_test(tests, a_rank_that_stopped_inside_a_call_is_known_after_the_kill);
    tcase_add_loop_test(tests, a_delivered_send_that_a_library_never_awaits_is_only_a_note, 0, 2);
    tcase_add_loop_test(tests, an_earlier_wildcard_may_have_taken_the_message, 0, 2);
    tcase_add_test(tests, one_line_that_upsets_many_communicators_is_one_finding);
    tcase_add_loop_test(tests, several_old_strays_are_told_apart, 0, 2);
    tcase_add_loop_test(tests, a_send_misses_a_receive_that_is_not_awaited, 0, 2);
    tcase_add_test(tests, early_messages_to_a_collector_are_no_mismatch);
    tcase_add_test(tests, separate_hangs_are_reported_in_order_of_precedence);
    tcase_add_loop_test(tests, the_hint_for_a_finished_peer_fits_the_language, 0, 3);
    tcase_add_loop_test(tests, a_hang_of_many_ranks_reads_like_one_of_few, 0, 3);
    tcase_add_loop_test(tests, a_stalled_rank_is_told_hung_or_slow, 0, 2);
    tcase_add_loop_test(tests, a_rank_that_waits_for_a_device_is_storage, 0, 2);
    tcase_add_test(tests, a_pause_under_the_timeout_is_a_note_while_the_job_runs);
    tcase_add_test(tests, the_picture_leads_to_the_blamed_rank);
    tcase_add_test(tests, a_death_explains_the_waits_behind_it);
    tcase_add_test(tests, finalize_that_never_returns_is_transport);
    tcase_add_test(tests, with_no_cause_the_least_advanced_rank_comes_first);
    tcase_add_test(tests, a_wait_that_ended_is_a_note_on_the_rank_that_was_away);
}
