/* Jobs that look deadlocked. Each is certain only when nothing could still free it. */
#include "support/verdict.h"
#include "unit.h"

#include <signal.h>
#include <string.h>

enum { HUGE_BYTES = 1 << 30, WINDOW = 50 };

#define SIZED(amount) .flags = STATE_CALL_SAME_BYTES, .bytes = (amount)

static void receive_from_each_other(void)
{
    verdict_start(2);
    builder_enter(built, 0, CALL(Recv, .peer = 1));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
}

static void move_to_second_host(int rank)
{
    strcpy(builder_state(built, rank)->header.host, "node1");
}

START_TEST(a_cycle_is_certain_before_the_timeout)
{
    receive_from_each_other();
    for (int rank = 0; rank < 2; rank++) {
        builder_alive(built, rank, false);
        builder_state(built, rank)->watch.timeout_ticks *= 100;
    }
    ASSERT_VERDICT("deadlock 0-1 certain");
    ck_assert(!verdict_all()->stalled);
    ck_assert_ptr_nonnull(findings_certain_hang(verdict_all()));
}
END_TEST

static void spoil(int how, struct state *state)
{
    static const uint32_t gaps[] = { STATE_GAP_THREADS, STATE_GAP_REQUESTS, STATE_GAP_PEERS,
                                     STATE_GAP_UNKNOWN_TEAM, STATE_GAP_TALLIES };
    if (how < UNIT_COUNT(gaps)) {
        state->summary.gaps = gaps[how];
    } else {
        state->summary.thread_level = STATE_MULTIPLE;
        state->watch.program_threads = how == UNIT_COUNT(gaps) ? 2 : 0;
    }
}

START_TEST(a_gap_or_another_thread_prevents_the_proof)
{
    receive_from_each_other();
    spoil(_i, builder_state(built, 1));
    ASSERT_VERDICT("deadlock 0-1");
}
END_TEST

START_TEST(threads_count_only_where_they_may_call_mpi)
{
    receive_from_each_other();
    builder_state(built, 0)->summary.thread_level = STATE_MULTIPLE;
    builder_state(built, 1)->summary.thread_level = STATE_SERIALIZED;
    builder_state(built, 1)->watch.program_threads = 8;
    ASSERT_VERDICT("deadlock 0-1 certain");
}
END_TEST

START_TEST(a_rank_that_moves_is_in_no_hang)
{
    receive_from_each_other();
    builder_alive(built, 0, false);
    builder_alive(built, 1, _i);
    if (!_i)
        builder_busy(built, 1);
    ASSERT_VERDICT("none");
}
END_TEST

START_TEST(a_rank_with_no_heartbeat_is_stopped_and_proves_nothing)
{
    receive_from_each_other();
    builder_alive(built, 0, false);
    ASSERT_VERDICT("stalled-rank 1");
    ASSERT_SAYS("stopped");
}
END_TEST

START_TEST(the_last_copy_of_a_busy_rank_proves_nothing)
{
    receive_from_each_other();
    for (int rank = 0; rank < 2; rank++)
        builder_copy(built, rank);
    ASSERT_VERDICT("deadlock 0-1 certain");
    builder_busy(built, 1);
    ASSERT_VERDICT("none");
    ck_assert(!verdict_all()->stalled);
}
END_TEST

START_TEST(a_rank_with_no_record_proves_nothing)
{
    verdict_start(3);
    builder_enter(built, 0, CALL(Recv, .peer = PEER_ANY));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    builder_lose(built, 2, false);
    ck_assert_ptr_null(findings_certain_hang(verdict_all()));
    ASSERT_VERDICT("unexplained 2");
}
END_TEST

START_TEST(a_small_isend_may_have_been_buffered)
{
    verdict_start(3);
    struct state_request_entry *requests[] = {
        builder_call(built, 0, CALL(Isend, .peer = 1, .tag = 1, .bytes = 8)),
        builder_call(built, 0, CALL(Irecv, .peer = 2)),
    };
    builder_wait(built, 0, CALL(Waitall), requests, 2);
    builder_enter(built, 1, CALL(Recv, .peer = 0, .tag = 2));
    ASSERT_VERDICT("stalled-rank 2");
}
END_TEST

START_TEST(a_matched_transfer_may_be_what_takes_the_time)
{
    uint64_t bytes = _i ? HUGE_BYTES : 8;
    verdict_start(2);
    builder_call(built, 1, CALL(Isend, .peer = 0, .bytes = bytes));
    struct state_request_entry *requests[] = {
        builder_call(built, 0, CALL(Isend, .peer = 1, .tag = 1, .bytes = 8)),
        builder_call(built, 0, CALL(Irecv, .peer = 1, .bytes = bytes)),
    };
    builder_wait(built, 0, CALL(Waitall), requests, 2);
    builder_enter(built, 1, CALL(Barrier));
    ASSERT_VERDICT(_i ? "deadlock 0-1" : "deadlock 0-1 certain");
}
END_TEST

START_TEST(a_small_send_to_another_host_may_be_waiting_for_the_network)
{
    verdict_start(2);
    move_to_second_host(1);
    for (int rank = 0; rank < 2; rank++)
        builder_enter(built, rank, CALL(Send, .peer = 1 - rank, .bytes = _i ? HUGE_BYTES : 8));
    ASSERT_VERDICT(_i ? "deadlock 0-1 certain" : "deadlock 0-1");
}
END_TEST

START_TEST(a_posted_request_is_all_that_a_peer_needs)
{
    verdict_start(2);
    builder_call(built, 1, _i ? CALL(Irecv, .peer = 0) : CALL(Ibarrier));
    builder_enter(built, 1, CALL(Recv, .peer = 0, .tag = 9));
    struct state_request_entry *request =
        builder_call(built, 0, _i ? CALL(Issend, .peer = 1) : CALL(Ibarrier));
    builder_wait(built, 0, CALL(Wait), &request, 1);
    ASSERT_VERDICT(_i ? "transport 0-1" : "transport 0");
}
END_TEST

START_TEST(a_broadcast_need_not_wait_for_every_absent_member)
{
    verdict_start(3);
    builder_enter(built, 0, CALL(Bcast, SIZED(8)));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    ASSERT_VERDICT("stalled-rank 2");
    builder_enter(built, 2, CALL(Recv, .peer = 0));
    ASSERT_VERDICT("deadlock 0-2 certain");
}
END_TEST

START_TEST(a_reduction_needs_every_member_unless_it_is_empty)
{
    verdict_start(3);
    builder_enter(built, 0, CALL(Allreduce, SIZED(_i ? 0 : 8)));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    ASSERT_VERDICT(_i ? "stalled-rank 2" : "deadlock 0-1 certain");
}
END_TEST

START_TEST(a_member_that_has_gone_past_is_not_absent)
{
    verdict_start(3);
    builder_call(built, 1, CALL(Reduce, SIZED(8)));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    builder_enter(built, 0, CALL(Reduce, SIZED(8)));
    ASSERT_VERDICT("stalled-rank 2");
}
END_TEST

START_TEST(one_request_frees_a_waitany)
{
    verdict_start(3);
    struct state_request_entry *requests[] = {
        builder_call(built, 0, CALL(Irecv, .peer = 1)),
        builder_call(built, 0, CALL(Irecv, .peer = 2)),
    };
    builder_wait(built, 0, _i ? CALL(Waitall) : CALL(Waitany), requests, 2);
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    ASSERT_VERDICT(_i ? "deadlock 0-1 certain" : "stalled-rank 2");
}
END_TEST

START_TEST(a_request_that_is_being_cancelled_may_complete)
{
    verdict_start(2);
    struct state_request_entry *request = builder_call(built, 0, CALL(Irecv, .peer = 1));
    request->status = STATE_REQUEST_CANCELLING;
    builder_wait(built, 0, CALL(Wait), &request, 1);
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    ASSERT_VERDICT("deadlock 0-1");
}
END_TEST

static void hold_lock(int rank, int target, enum state_lock lock)
{
    struct state *state = builder_state(built, rank);
    state->epochs[STATE_COUNT(state, epochs)++] =
        (struct state_epoch){ .window = WINDOW, .peer = target, .lock = lock };
}

static void make_window(int size)
{
    verdict_start(size);
    for (int rank = 0; rank < size; rank++)
        builder_team(built, rank,
                     (struct state_team){
                         .id = WINDOW, .kind = STATE_TEAM_WINDOW, .rank = rank, .size = size });
}

START_TEST(a_lazy_lock_blocks_in_the_unlock)
{
    make_window(2);
    hold_lock(0, 0, _i ? STATE_LOCK_SHARED : STATE_LOCK_EXCLUSIVE);
    builder_enter(built, 0, CALL(Barrier));
    hold_lock(1, 0, STATE_LOCK_SHARED);
    builder_enter(built, 1, CALL(Win_unlock, .team = WINDOW, .peer = 0));
    ASSERT_VERDICT(_i ? "transport 0-1" : "deadlock 0-1 certain");
}
END_TEST

START_TEST(a_seeming_holder_may_not_have_the_lock)
{
    make_window(3);
    hold_lock(0, 0, STATE_LOCK_EXCLUSIVE);
    builder_enter(built, 0, CALL(Recv, .peer = 1));
    builder_enter(built, 1, CALL(Win_lock, .team = WINDOW, .flags = STATE_CALL_EXCLUSIVE));
    hold_lock(2, 0, STATE_LOCK_EXCLUSIVE);
    ASSERT_VERDICT("stalled-rank 2");
}
END_TEST

START_TEST(messages_between_worlds_are_not_counted)
{
    enum { BRIDGE = 60, FLAGS = STATE_TEAM_INTER | STATE_TEAM_FOREIGN };
    verdict_start(1);
    builder_spawn(built, 0, 1, BRIDGE);
    for (int rank = 0; rank < 2; rank++) {
        struct state_team bridge = { .id = BRIDGE, .size = 1, .remote_size = 1, .flags = FLAGS };
        bridge.flags |= rank ? STATE_TEAM_SIDE_B | STATE_TEAM_PARENT : 0;
        builder_team(built, rank, bridge);
        builder_enter(built, rank, CALL(Recv, .team = BRIDGE, .peer = peer_foreign(0)));
    }
    ASSERT_VERDICT("deadlock 0");
    ASSERT_SAYS("spawned world 1");
}
END_TEST

START_TEST(another_operator_does_not_block_a_long_reduction)
{
    verdict_start(3);
    for (int rank = 0; rank < 3; rank++)
        builder_enter(built, rank, CALL(Allreduce, SIZED(HUGE_BYTES), .op = rank ? 2 : 3));
    ck_assert_int_eq(verdict_first()->kind, KIND_COLLECTIVE_MISMATCH);
    ck_assert_ptr_null(findings_certain_hang(verdict_all()));
}
END_TEST

/* ROMIO lets a rank into its own fsync or write without waiting for the others. */
START_TEST(a_rank_in_a_collective_on_a_file_may_be_working_for_itself)
{
    enum { COMMUNICATES, SYNCS, WRITES_MUCH, COMPUTES, UNSEEN, FILE_ID = 60 };
    verdict_start(2);
    for (int rank = 0; rank < 2; rank++)
        builder_team(
            built, rank,
            (struct state_team){ .id = FILE_ID, .kind = STATE_TEAM_FILE, .rank = rank, .size = 2 });
    builder_enter(built, 0,
                  _i == WRITES_MUCH ? CALL(File_write_all, .team = FILE_ID, .bytes = HUGE_BYTES)
                                    : CALL(File_sync, .team = FILE_ID));
    builder_enter(built, 1, CALL(Recv, .peer = 0));
    if (_i != UNSEEN) {
        uint64_t frame =
            builder_site(built, _i == COMPUTES ? "MPI_File_sync" : "MPI_Barrier", "m.c", 9);
        struct state_stack *thread = builder_stack(built, 0, &frame, 1);
        thread->activity = _i == SYNCS ? STATE_ACTIVITY_SYSCALL : STATE_ACTIVITY_RUNNING;
        strcpy(thread->file, _i == SYNCS ? "/data/out" : "");
    }
    ck_assert_int_eq(findings_certain_hang(verdict_all()) != NULL, _i == COMMUNICATES);
}
END_TEST

START_TEST(members_may_be_moving_data_without_the_absent_one)
{
    verdict_start(3);
    for (int rank = 0; rank < 2; rank++)
        builder_enter(built, rank,
                      _i == 2 ? CALL(Alltoallw) : CALL(Alltoallv, .bytes = _i ? HUGE_BYTES : 8));
    builder_enter(built, 2, CALL(Recv, .peer = 0));
    ASSERT_VERDICT(_i ? "deadlock 0,2" : "deadlock 0,2 certain");
}
END_TEST

START_TEST(a_signal_that_is_to_come_prevents_the_proof_and_is_named)
{
    static const char *const said[] = {
        [STATE_WAKEUP_TIMER] =
            "rank 1 has a timer, last seen with 30 s to go, and a handler for SIGALRM",
        [STATE_WAKEUP_CPU_LIMIT] = "CPU time",
        [STATE_WAKEUP_CHILD] = "child process",
        [STATE_WAKEUP_INPUT] = "input",
    };
    receive_from_each_other();
    builder_state(built, 1)->watch.wakeup = (struct state_wakeup){ (uint8_t)_i, SIGALRM, 30 };
    ASSERT_VERDICT(_i ? "deadlock 0-1" : "deadlock 0-1 certain");
    if (!_i)
        return;
    ASSERT_SAYS(said[_i]);
    for (int rank = 0; rank < 2; rank++) {
        struct state_watch *watch = &builder_state(built, rank)->watch;
        watch->timeout_ticks = 1000 / STATE_TICK_MS;
        watch->progress_tick = watch->tick - watch->timeout_ticks;
    }
    ASSERT_SAYS(said[_i]);
}
END_TEST

START_TEST(an_active_thread_may_signal_or_cancel_the_blocked_one)
{
    enum { SIGNALS, CANCELS, IS_IDLE, HAS_NO_MEANS };
    receive_from_each_other();
    struct state *state = builder_state(built, 1);
    state->watch.wakeup.signal = _i == SIGNALS || _i == IS_IDLE ? SIGUSR1 : 0;
    state->summary.thread_level = _i == CANCELS ? STATE_SERIALIZED : STATE_FUNNELED;
    uint64_t frame = builder_site(built, "keep_watch", "main.c", 9);
    struct state_stack *thread = builder_stack(built, 1, &frame, 1);
    thread->tid++;
    thread->activity = STATE_ACTIVITY_WAITING;
    thread->flags = _i == IS_IDLE ? 0 : STATE_STACK_TIMED;
    ASSERT_VERDICT(_i <= CANCELS ? "deadlock 0-1" : "deadlock 0-1 certain");
    if (_i <= CANCELS)
        ASSERT_SAYS("another active thread");
}
END_TEST

START_TEST(a_claimed_message_is_met_by_its_receive)
{
    verdict_start(2);
    builder_enter(built, 0, CALL(Ssend, .peer = 1));
    builder_call(built, 1, CALL(Recv, .peer = 0));
    struct state_request_entry *claim = builder_call(built, 1, CALL(Irecv, .peer = 0));
    claim->call.call = _i ? CALL_Imrecv : CALL_Mprobe;
    builder_enter(built, 1, CALL(Barrier));
    ASSERT_VERDICT(_i ? "transport 0-1" : "deadlock 0-1 certain");
}
END_TEST

/* In a job that is not over, `certain` is what --kill=certain acts on. */
START_TEST(a_mismatch_is_certain_exactly_when_it_ends_the_job)
{
    enum { IS_WHOLE, LOSES_TALLIES, LOSES_REQUESTS, RUNS_ON };
    verdict_start(2);
    for (int rank = 0; rank < 2; rank++) {
        struct state_summary *summary = &builder_state(built, rank)->summary;
        builder_enter(built, rank, CALL(Allreduce, SIZED(8 + 8 * rank)));
        summary->gaps = _i == LOSES_TALLIES    ? STATE_GAP_TALLIES
                        : _i == LOSES_REQUESTS ? STATE_GAP_REQUESTS
                                               : 0;
        if (_i == RUNS_ON)
            builder_leave(built, rank);
        if (_i >= LOSES_REQUESTS)
            builder_busy(built, rank);
        builder_alive(built, rank, false);
    }
    ASSERT_VERDICT(_i < LOSES_REQUESTS ? "collective-mismatch 0-1 certain"
                                       : "collective-mismatch 0-1");
    ck_assert_int_eq(findings_certain_hang(verdict_all()) != NULL, _i < LOSES_REQUESTS);
}
END_TEST

START_TEST(a_librarys_idle_request_gets_no_hint)
{
    verdict_start(2);
    struct state_request_entry *idle = builder_call(built, 1, CALL(Send_init, .peer = 0));
    idle->status = STATE_REQUEST_IDLE;
    if (_i)
        idle->call.site = builder_site(built, "scatter_begin", "library.c", 0);
    builder_enter(built, 1, CALL(Barrier));
    builder_enter(built, 0, CALL(Recv, .peer = 1));
    ASSERT_VERDICT("deadlock 0-1 certain");
    ck_assert_int_eq(strstr(verdict_words(), "MPI_Start") != NULL, !_i);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, verdict_tear_down);
    tcase_add_test(tests, a_cycle_is_certain_before_the_timeout);
    tcase_add_loop_test(tests, a_gap_or_another_thread_prevents_the_proof, 0, 7);
    tcase_add_test(tests, threads_count_only_where_they_may_call_mpi);
    tcase_add_loop_test(tests, a_rank_that_moves_is_in_no_hang, 0, 2);
    tcase_add_test(tests, a_rank_with_no_heartbeat_is_stopped_and_proves_nothing);
    tcase_add_test(tests, the_last_copy_of_a_busy_rank_proves_nothing);
    tcase_add_test(tests, a_rank_with_no_record_proves_nothing);
    tcase_add_test(tests, a_small_isend_may_have_been_buffered);
    tcase_add_loop_test(tests, a_matched_transfer_may_be_what_takes_the_time, 0, 2);
    tcase_add_loop_test(tests, a_small_send_to_another_host_may_be_waiting_for_the_network, 0, 2);
    tcase_add_loop_test(tests, a_posted_request_is_all_that_a_peer_needs, 0, 2);
    tcase_add_test(tests, a_broadcast_need_not_wait_for_every_absent_member);
    tcase_add_loop_test(tests, a_reduction_needs_every_member_unless_it_is_empty, 0, 2);
    tcase_add_test(tests, a_member_that_has_gone_past_is_not_absent);
    tcase_add_loop_test(tests, one_request_frees_a_waitany, 0, 2);
    tcase_add_test(tests, a_request_that_is_being_cancelled_may_complete);
    tcase_add_loop_test(tests, a_lazy_lock_blocks_in_the_unlock, 0, 2);
    tcase_add_test(tests, a_seeming_holder_may_not_have_the_lock);
    tcase_add_loop_test(tests, a_rank_in_a_collective_on_a_file_may_be_working_for_itself, 0, 5);
    tcase_add_loop_test(tests, members_may_be_moving_data_without_the_absent_one, 0, 3);
    tcase_add_loop_test(tests, a_signal_that_is_to_come_prevents_the_proof_and_is_named, 0, 5);
    tcase_add_loop_test(tests, an_active_thread_may_signal_or_cancel_the_blocked_one, 0, 4);
    tcase_add_loop_test(tests, a_claimed_message_is_met_by_its_receive, 0, 2);
    tcase_add_loop_test(tests, a_mismatch_is_certain_exactly_when_it_ends_the_job, 0, 4);
    tcase_add_loop_test(tests, a_librarys_idle_request_gets_no_hint, 0, 2);
    tcase_add_test(tests, messages_between_worlds_are_not_counted);
    tcase_add_test(tests, another_operator_does_not_block_a_long_reduction);
}
