/* Partitioned messages and communicators from groups: what the records prove, and what not. */
#include "support/verdict.h"
#include "unit.h"

enum { PARTITIONS = 4, GROUP = 70 };

static struct state_request_entry *started(int rank, uint32_t earlier, uint32_t starts,
                                           uint32_t ready)
{
    struct state_request_entry *request =
        builder_call(built, rank,
                     (struct state_call){ .call = rank ? CALL_Precv_init : CALL_Psend_init,
                                          .team = BUILDER_WORLD,
                                          .peer = 1 - rank,
                                          .count = PARTITIONS,
                                          .bytes = 64,
                                          .partitions = { earlier, starts, ready, ready } });
    request->status = STATE_REQUEST_ACTIVE;
    return request;
}

/* Rank 1 waits for a partitioned message, and rank 0 for an answer. */
static void await_answer(struct state_request_entry *receive)
{
    builder_wait(built, 1, CALL(Wait), &receive, 1);
    builder_enter(built, 0, CALL(Recv, .peer = 1, .tag = 9));
}

static bool is_proved(void)
{
    return findings_certain_hang(verdict_all()) != NULL;
}

START_TEST(only_an_unready_partition_proves_it)
{
    verdict_start(2);
    started(0, 0, 1, PARTITIONS - (uint32_t)_i);
    await_answer(started(1, 0, 1, 0));
    ck_assert_int_eq(is_proved(), _i);
}
END_TEST

START_TEST(a_sender_that_is_a_round_ahead_has_sent)
{
    verdict_start(2);
    started(0, 0, 0, 1); /* its count of starts has wrapped */
    await_answer(started(1, 0, UINT32_MAX, 0));
    ck_assert(!is_proved());
}
END_TEST

START_TEST(equal_envelopes_are_paired_in_order)
{
    verdict_start(2);
    started(0, 0, 1, PARTITIONS);
    started(0, 1, 1, 0);
    await_answer(started(1, (uint32_t)_i, 1, 0));
    ck_assert_int_eq(is_proved(), _i);
}
END_TEST

START_TEST(a_freed_send_may_have_been_the_partner)
{
    verdict_start(2);
    if (!_i)
        started(0, 0, 1, PARTITIONS)->status = STATE_REQUEST_FREE;
    await_answer(started(1, 0, 1, 0));
    ck_assert_int_eq(is_proved(), _i);
}
END_TEST

START_TEST(another_thread_may_yet_mark_it_ready)
{
    verdict_start(2);
    struct state_request_entry *send = started(0, 0, 1, 2), *receive = started(1, 0, 1, 0);
    builder_wait(built, 0, CALL(Wait), &send, 1);
    builder_wait(built, 1, CALL(Wait), &receive, 1);
    builder_state(built, 0)->summary.thread_level = STATE_MULTIPLE;
    builder_state(built, 0)->watch.program_threads = 2;
    ASSERT_VERDICT("deadlock 0");
}
END_TEST

static void make_from_group(int32_t step)
{
    verdict_start(2);
    builder_team(built, 0, (struct state_team){ .id = GROUP, .size = 2, .member_step = step });
    builder_enter(built, 0, CALL(Comm_create_from_group, .team = GROUP));
}

START_TEST(a_finalized_rank_may_start_a_session_until_it_exits)
{
    make_from_group(1);
    builder_finalize(built, 1);
    builder_state(built, 1)->end.flags = _i ? 0 : STATE_END_NOT_EXITED;
    ck_assert_int_eq(is_proved(), _i);
}
END_TEST

START_TEST(members_that_cannot_be_named_prove_nothing)
{
    make_from_group(_i);
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    ASSERT_VERDICT(_i ? "deadlock 0-1 certain" : "deadlock 0-1");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, verdict_tear_down);
    tcase_add_loop_test(tests, only_an_unready_partition_proves_it, 0, 2);
    tcase_add_test(tests, a_sender_that_is_a_round_ahead_has_sent);
    tcase_add_loop_test(tests, equal_envelopes_are_paired_in_order, 0, 2);
    tcase_add_loop_test(tests, a_freed_send_may_have_been_the_partner, 0, 2);
    tcase_add_test(tests, another_thread_may_yet_mark_it_ready);
    tcase_add_loop_test(tests, a_finalized_rank_may_start_a_session_until_it_exits, 0, 2);
    tcase_add_loop_test(tests, members_that_cannot_be_named_prove_nothing, 0, 2);
}
