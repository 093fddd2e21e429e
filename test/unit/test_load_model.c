#include <inttypes.h>
#include <string.h>

#include "model/events.h"
#include "support/builder.h"
#include "unit.h"

static struct builder *b;

static void set_up(void)
{
    b = builder_create(4);
}

static void tear_down(void)
{
    builder_destroy(b);
}

static const struct rank *load_rank(int number)
{
    return &builder_job(b)->worlds.items[0]->ranks[number];
}

START_TEST(a_rank_shows_its_call_requests_and_tallies)
{
    uint64_t site = builder_site(b, "main", "main.c", 15);
    struct state_call receive = { .call = CALL_Irecv, .peer = 3, .tag = 6, .site = site };
    struct state_request_entry *done = builder_call(b, 0, receive);
    receive.peer = 2;
    struct state_request_entry *older = builder_call(b, 0, receive);
    builder_complete(b, 0, done);
    receive.peer = PEER_ANY;
    struct state_request_entry *pending[] = { builder_call(b, 0, receive), older };
    builder_call(b, 0, (struct state_call){ .call = CALL_Send, .peer = 1 });
    builder_wait(b, 0, (struct state_call){ .call = CALL_Waitany, .site = site }, pending, 2);

    const struct rank *rank = load_rank(0);
    ck_assert_int_eq(rank->life, RANK_SILENT);
    ck_assert_double_eq(rank_idle_seconds(rank), BUILDER_IDLE_SECONDS);
    ck_assert_int_eq(rank->threads[0].call.call, CALL_Waitany);
    ck_assert_int_eq(rank_place(rank, rank->threads[0].call.site)->line, 15);
    ck_assert_uint_eq(rank->request_count, 2);
    ck_assert_int_eq(rank->requests[0].call.peer, 2);
    ck_assert_int_eq(rank->requests[1].call.peer, PEER_ANY);
    ck_assert_uint_eq(rank_find_peer(rank, 3)->received.count, 1);
    ck_assert_uint_eq(rank_find_peer(rank, 1)->sent.count, 1);
    ck_assert_ptr_null(rank_find_peer(rank, 2));
}

START_TEST(rings_are_unrolled_oldest_first)
{
    for (int i = 0; i < 300; i++)
        builder_call(b, 1, (struct state_call){ .call = CALL_Barrier, .count = (uint32_t)i });
    const struct rank *rank = load_rank(1);
    const struct rank_history *history = rank_history(rank);
    ck_assert_uint_eq(history->threads[0].count, STATE_FIRST_RING);
    ck_assert(!history->threads[0].complete && history->threads[1].complete);
    ck_assert_uint_eq(history->threads[0].calls[0].count, 300 - STATE_FIRST_RING);
    ck_assert_uint_eq(history->collectives.calls[STATE_COLLECTIVES - 1].collective.number, 300);

    const struct state_call *call =
        &history->collectives.calls[STATE_COLLECTIVES - 1 - (300 - 256)];
    ck_assert_uint_eq(call->collective.number, 256);
    ck_assert_uint_eq(history->checkpoints[0].hashes[8], call->collective.hash);

    builder_state(b, 1)->threads[0].phase = STATE_EDITING;
    ck_assert_uint_eq(rank_history(load_rank(1))->threads[0].count, STATE_FIRST_RING - 1);
}

START_TEST(only_recent_polls_are_polls)
{
    struct state_call poll = { .call = CALL_Iprobe, .flags = STATE_CALL_FRUITLESS, .tag = 1 };
    builder_call(b, 0, poll);
    builder_call(b, 0, (struct state_call){ .call = CALL_Send });
    builder_enter(b, 0, poll)->tick -= 9 * 1000 / STATE_TICK_MS;
    poll.tag = 3;
    builder_call(b, 0, poll);
    const struct rank_thread *thread = &load_rank(0)->threads[0];
    ck_assert_uint_eq(thread->poll_count, 1);
    ck_assert_int_eq(thread->polls[0].tag, 3);
}

/* A rank that polled once, and has computed for a second since. */
START_TEST(a_poll_before_a_stall_is_no_wait)
{
    enum { SECOND = 1000 / STATE_TICK_MS };
    struct state *state = builder_state(b, 0);
    builder_enter(b, 0, (struct state_call){ .call = CALL_Iprobe, .flags = STATE_CALL_FRUITLESS })
        ->tick = state->watch.progress_tick = state->watch.tick - SECOND;
    builder_leave(b, 0);
    ck_assert_int_eq(state_thread_status(state, 0), STATUS_POLLING);
    ck_assert_int_eq(load_rank(0)->status, STATUS_POLLING);

    state->watch.timeout_ticks = SECOND;
    ck_assert_int_eq(state_thread_status(state, 0), STATUS_OUTSIDE);
    ck_assert_int_eq(load_rank(0)->status, STATUS_OUTSIDE);
}

START_TEST(every_rank_is_judged_on_loading)
{
    builder_enter(b, 0, (struct state_call){ .call = CALL_Recv, .peer = 1 });
    builder_enter(b, 1, (struct state_call){ .call = CALL_Finalize, .peer = PEER_NONE });
    builder_finalize(b, 2);
    builder_lose(b, 3, true);
    const struct job *job = builder_job(b);
    const enum status expected[] = { STATUS_INSIDE, STATUS_FINALIZING, STATUS_FINISHED,
                                     STATUS_UNKNOWN };
    JOB_FOR_EACH_RANK (rank, job)
        ck_assert_int_eq(rank->status, expected[rank->index]);
    ck_assert(job->rank_count == 4 && job->stalled && !job->finished);
}

START_TEST(stacks_go_when_the_rank_has_moved_on)
{
    uint64_t frames[] = { builder_site(b, "MPI_Recv", NULL, 0), builder_site(b, "f", "f.c", 3) };
    builder_stack(b, 0, frames, 2);
    builder_stack(b, 1, frames, 2);
    const struct rank *ranks = load_rank(0);
    ck_assert_ptr_eq(ranks[0].stacks[0].stack, ranks[1].stacks[0].stack);
    ck_assert_str_eq(stack_user_place(ranks[0].stacks[0].stack)->function, "f");

    builder_state(b, 0)->threads[0].progress++;
    const struct rank *moved = load_rank(0);
    ck_assert_uint_eq(moved->stack_count, 0);
    ck_assert_double_eq(rank_idle_seconds(moved), 0);
}

START_TEST(a_last_copy_is_stale_unless_the_rank_was_quiet)
{
    builder_copy(b, 0);
    builder_copy(b, 1);
    builder_busy(b, 1);
    builder_busy(b, 2);
    const struct rank *ranks = load_rank(0);
    ck_assert(!ranks[0].stale && ranks[1].stale && !ranks[2].stale);
}

START_TEST(communicators_are_assembled_from_their_members)
{
    builder_team(b, 3, (struct state_team){ .id = 70, .rank = 0, .size = 3 });
    builder_team(b, 1, (struct state_team){ .id = 70, .rank = 2, .size = 3 });
    const struct job *job = builder_job(b);
    const struct job_team *team = job_find_team(job, 70);
    ck_assert(job_find_team(job, BUILDER_WORLD)->complete && !team->complete);
    ck_assert_int_eq(team->members[0][0].rank->number, 3);
    ck_assert_ptr_null(team->members[0][1].rank);

    builder_team(b, 2, (struct state_team){ .id = 70, .rank = 2, .size = 3 });
    const struct rank *ranks = load_rank(0);
    ck_assert(ranks[1].damaged && ranks[2].damaged && !ranks[3].damaged);
}

static const uint32_t BRIDGE = STATE_TEAM_INTER | STATE_TEAM_FOREIGN;

START_TEST(a_peer_in_a_spawned_world_is_found)
{
    int child = builder_spawn(b, 0, 2, 90);
    struct state_team spawners = { .id = 90, .flags = BRIDGE, .size = 1, .remote_size = 2 };
    struct state_team spawned = { .id = 90, .rank = 1, .size = 2, .remote_size = 1 };
    spawned.flags = BRIDGE | STATE_TEAM_SIDE_B | STATE_TEAM_PARENT;
    builder_team(b, 2, spawners);
    builder_team(b, child + 1, spawned);
    const struct rank *parent = load_rank(2);
    const struct rank *worker = rank_peer(parent, 90, peer_foreign(1));
    ck_assert_ptr_eq(worker->world->parent, parent->world);
    ck_assert_ptr_eq(rank_peer(worker, 90, peer_foreign(0)), parent);
    ck_assert_ptr_null(rank_peer(parent, 90, peer_foreign(0)));
    ck_assert_ptr_null(rank_peer(parent, 90, peer_foreign(2)));
}

/* As under Hydra, where a child is not told what its parents call their communicator. */
static void spawn_unjoined(uint64_t parents_id, uint64_t childs_id)
{
    int child = builder_spawn(b, 0, 1, 0);
    struct state_team end = { .id = parents_id, .flags = BRIDGE, .size = 1, .remote_size = 1 };
    struct state_team merged = { .flags = STATE_TEAM_FOREIGN, .size = 2 };
    merged.made_by = CALL_Intercomm_merge;
    end.made_by = CALL_Comm_spawn;
    builder_team(b, 0, end);
    merged.id = (merged.parent = end.id) + 1;
    builder_team(b, 0, merged);

    end.id = childs_id;
    end.made_by = CALL_Init;
    end.flags |= STATE_TEAM_PARENT | STATE_TEAM_SIDE_B | STATE_TEAM_UNJOINED;
    builder_team(b, child, end);
    merged.id = (merged.parent = end.id) + 1;
    merged.rank = 1;
    builder_team(b, child, merged);
    builder_enter(b, child, (struct state_call){ .call = CALL_Barrier, .team = merged.id });
}

START_TEST(the_ends_of_a_spawn_are_joined_when_only_one_pairing_fits)
{
    spawn_unjoined(90, 80);
    const struct job *job = builder_job(b);
    const struct rank *child = &job->worlds.items[1]->ranks[0];
    ck_assert(job_find_team(job, 90)->complete && job_find_team(job, 91)->complete);
    ck_assert_uint_eq(child->world->parent_comm, 90);
    ck_assert_uint_eq(child->threads[0].call.team, 91);
    ck_assert_uint_eq(rank_history(child)->collectives.calls[0].team, 91);
    ck_assert(!(rank_find_team(child, 90)->flags & STATE_TEAM_UNJOINED));

    spawn_unjoined(70, 60);
    job = builder_job(b);
    ck_assert(!job_find_team(job, 90)->complete && !job_find_team(job, 70)->complete);
}

START_TEST(counted_events_are_folded)
{
    builder_log(b, 0, "short-write repeat-key=0x5 repeat=1 offset=0");
    builder_log(b, 0, "wait-ended repeat-key=0x6 repeat=1 waited-ms=1000");
    builder_log(b, 0, "short-write repeat-key=0x5 repeat=2 offset=8");
    builder_log(b, 0, "wait-ended repeat-key=0x6 repeat=2 waited-ms=9000");
    builder_log(b, 0, "repeats repeat-key=0x5 repeat=3");
    builder_log(b, 0, "repeats repeat-key=0x6 repeat=3");
    const struct rank *rank = load_rank(0);
    ck_assert_uint_eq(rank->event_count, 3);
    ck_assert_uint_eq(rank->events[0].repeats, 3);
    ck_assert_int_eq(job_event_int(&rank->events[0], FIELD_offset, -1), 0);
    ck_assert_int_eq(
        job_event_int(rank_event(rank, EVENT_wait_ended, &rank->events[1]), FIELD_waited_ms, 0),
        9000);
}

START_TEST(without_a_state_the_log_gives_the_stacks)
{
    builder_lose(b, 2, true);
    builder_lose(b, 3, false);
    builder_log(b, 2, "stall waited-ms=1000");
    builder_log(b, 2, "thread tid=1002 stack=0x8000000000000001,0x%" PRIx64,
                builder_site(b, "main", "main.c", 9));
    builder_log(b, 2, "script address=0x8000000000000001 line=4 function=step file=run.py");
    const struct rank *ranks = load_rank(0);
    ck_assert(ranks[2].life == RANK_NO_STATE && ranks[2].has_log && !ranks[3].has_log);
    ck_assert_ptr_eq(ranks[2].host, ranks[0].host);
    ck_assert_str_eq(ranks[2].stacks[0].stack->frames[0]->file, "run.py");
    ck_assert_int_eq(ranks[2].stacks[0].stack->frames[1]->line, 9);
    ck_assert_uint_eq(rank_history(&ranks[3])->collectives.count, 0);

    builder_log(b, 2, "wait-ended waited-ms=2000");
    ck_assert_uint_eq(load_rank(2)->stack_count, 0);
}

START_TEST(facts_are_shared_and_details_fetched_on_demand)
{
    for (int rank = 0; rank < 3; rank++) {
        builder_log(b, rank, "ib-port name=a port_rcv_errors=%d", rank / 2);
        builder_log(b, rank, "stall waited-ms=1000");
        builder_log(b, rank, "recent tid=1");
        builder_log(b, rank, "sockets count=1");
        builder_log(b, rank, "ib-port name=a port_rcv_errors=5");
        builder_log(b, rank, "still-stalled waited-ms=2000");
        builder_log(b, rank, "sockets count=1");
        builder_log(b, rank, "ib-port name=a port_rcv_errors=7");
    }
    const struct rank *ranks = load_rank(0);
    ck_assert(ranks[0].facts == ranks[1].facts && ranks[0].facts != ranks[2].facts);
    ck_assert_ptr_null(rank_event(&ranks[2], EVENT_recent, NULL));
    const struct job_event *port = rank_event(&ranks[2], EVENT_ib_port, NULL);
    ck_assert_int_eq(job_event_int(port, FIELD_port_rcv_errors, -1), 1);
    port = rank_event(&ranks[2], EVENT_ib_port, port);
    ck_assert_int_eq(job_event_int(port, FIELD_port_rcv_errors, -1), 7);
    ck_assert_ptr_null(rank_event(&ranks[2], EVENT_ib_port, port));
    struct event_list all = rank_all_events(&ranks[2]);
    ck_assert_uint_eq(all.count, 8);
    ck_assert_int_eq(all.events[2].kind, EVENT_recent);
}

START_TEST(names_from_the_job_stay_text)
{
    struct state *state = builder_state(b, 0);
    strcpy(state->header.host, "a\x1b[2J");
    memset(state->teams[0].name, '\n', sizeof state->teams[0].name);
    builder_log(b, 0, "io-error file=\"x\\x0aerror: \\xff\"");
    const struct rank *rank = load_rank(0);
    ck_assert_str_eq(rank->host, "a\\x1b[2J");
    ck_assert_uint_eq(strspn(rank->teams[0].name, "\\n"), STATE_TEAM_NAME - 1);
    ck_assert_str_eq(job_event_text(&rank->events[0], FIELD_file), "x\\nerror: \\xff");
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_rank_shows_its_call_requests_and_tallies);
    tcase_add_test(tests, rings_are_unrolled_oldest_first);
    tcase_add_test(tests, only_recent_polls_are_polls);
    tcase_add_test(tests, a_poll_before_a_stall_is_no_wait);
    tcase_add_test(tests, every_rank_is_judged_on_loading);
    tcase_add_test(tests, stacks_go_when_the_rank_has_moved_on);
    tcase_add_test(tests, a_last_copy_is_stale_unless_the_rank_was_quiet);
    tcase_add_test(tests, communicators_are_assembled_from_their_members);
    tcase_add_test(tests, a_peer_in_a_spawned_world_is_found);
    tcase_add_test(tests, the_ends_of_a_spawn_are_joined_when_only_one_pairing_fits);
    tcase_add_test(tests, counted_events_are_folded);
    tcase_add_test(tests, without_a_state_the_log_gives_the_stacks);
    tcase_add_test(tests, facts_are_shared_and_details_fetched_on_demand);
    tcase_add_test(tests, names_from_the_job_stay_text);
}
