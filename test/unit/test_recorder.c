#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "format/calls.h"
#include "format/lists.h"
#include "record/tables/call_cache.h"
#include "record/tables/epochs.h"
#include "record/tables/lists.h"
#include "record/tables/peers.h"
#include "record/tables/requests.h"
#include "record/tables/sites.h"
#include "record/tables/teams.h"
#include "unit.h"

static struct state state;

static void set_up(void)
{
    recorder_start(&state);
    recorder_open();
}

static void poll_once(uint64_t site)
{
    recorder_poll(recorder_self, site, CALL_Iprobe, 1, 2, 3)->wait.repeats++;
}

START_TEST(a_loop_of_polls_keeps_the_calls_before_it)
{
    recorder_push(recorder_self)->call = CALL_Irecv;
    for (int i = 0; i < 1000; i++)
        poll_once(100 + (uint64_t)i % 3);
    ck_assert_uint_eq(state.threads[0].entries, 4);
    ck_assert_uint_eq(state.rings[0].call, CALL_Irecv);
    ck_assert_uint_eq(state.rings[1].wait.repeats, 334);
    ck_assert_uint_eq(state.threads[0].current, 1);
}
END_TEST

START_TEST(a_poll_that_succeeds_ends_the_loop)
{
    poll_once(100);
    poll_once(200);
    recorder_poll(recorder_self, 100, CALL_Iprobe, 1, 2, 3);
    ck_assert_ptr_eq(recorder_poll_succeeded(recorder_self), &state.rings[2]);
    ck_assert_uint_eq(state.rings[2].flags, 0);
    poll_once(100);
    ck_assert_uint_eq(state.threads[0].current, 3);
}
END_TEST

START_TEST(requests_grow_to_their_budget)
{
    for (uint64_t handle = 1; handle <= STATE_REQUESTS; handle++)
        request_activate(request_take(handle * 64));
    ck_assert_uint_eq(STATE_COUNT(&state, requests), STATE_REQUESTS);
    ck_assert_uint_eq(state.summary.gaps, 0);
    ck_assert_ptr_null(request_take(1));
    ck_assert_uint_eq(state.summary.gaps, STATE_GAP_REQUESTS);
    ck_assert_uint_eq(state.summary.full_tables, 1U << STATE_LAYOUT[SECTION_requests].empty.id);
    for (uint64_t handle = 1; handle <= STATE_REQUESTS; handle++)
        request_destroy(request_find(handle * 64));
    ck_assert_ptr_null(request_find(64));
    ck_assert_ptr_nonnull(request_take(1));
}
END_TEST

START_TEST(a_handle_given_out_during_a_wait_is_not_that_waits)
{
    struct request *older = request_take(7);
    uint64_t before = requests_bindings();
    struct request *newer = request_take(7);

    ck_assert_ptr_eq(request_find(7), newer);
    ck_assert_ptr_eq(request_find_as_of(7, before), older);
    request_destroy(older);
    ck_assert_ptr_null(request_find_as_of(7, before));
    ck_assert_ptr_eq(request_find(7), newer);
    ck_assert_msg(request_take(7) == older, "the spare record is used again");
    ck_assert_ptr_null(request_find_as_of(7, before));
}
END_TEST

START_TEST(a_record_keeps_its_handle_until_it_has_long_been_idle)
{
    struct request *request = request_take(7);

    request_destroy(request);
    ck_assert_ptr_ne(request_take(8), request);
    ck_assert_ptr_eq(request_take_again(7), request);
    ck_assert_ptr_null(request_take_again(7));
    request_destroy(request);
    state.watch.tick += 3000 / STATE_TICK_MS;
    ck_assert_ptr_eq(request_take(9), request);
    ck_assert_ptr_null(request_take_again(7));
    ck_assert_uint_eq(request->entry->handle, 9);
}
END_TEST

START_TEST(ever_new_handles_lose_no_request)
{
    for (uint64_t handle = 1; handle <= 3 * STATE_REQUESTS; handle++)
        request_destroy(request_take(handle * 64));
    ck_assert_uint_eq(state.summary.gaps, 0);
    ck_assert_uint_eq(state.summary.full_tables, 0);
}
END_TEST

START_TEST(threads_share_an_entry_once_their_own_have_taken_a_quarter)
{
    struct recorder_thread one = { .number = 1 }, other = { .number = 2 };
    struct state_peer *first = peers_find(0), *own = peers_of_thread(&one, first), *last = NULL;
    int peer = 0;

    ck_assert_ptr_eq(peers_of_thread(&one, first), own);
    ck_assert_int_ge(own - first, OWNED_RUN);
    ck_assert_uint_eq(peers_owner(&one, own), 1);
    while (peer++ < STATE_PEERS / 4)
        last = peers_of_thread(&one, peers_find(peer));
    ck_assert_uint_eq(peers_owner(&one, last), OWNER_SHARED);
    ck_assert_ptr_eq(peers_of_thread(&other, peers_find(last->peer)), last);
    ck_assert_ptr_eq(peers_of_thread(&one, first), own);
    ck_assert_uint_eq(state.summary.gaps, 0);
}
END_TEST

START_TEST(a_list_past_the_budget_lies_outside_the_record)
{
    struct wait_list *list = recorder_self->lists;

    ck_assert(list_grow(recorder_self, list, 100, sizeof(uint64_t)));
    list_set_count(list, 100);
    ck_assert_uint_eq(state_find_list(&state, list->set).count, 100);
    ck_assert(list_grow(recorder_self, list, STATE_HANDLE_WORDS, sizeof(uint64_t)));
    list_set_count(list, STATE_HANDLE_WORDS);
    memset(list->handles, 1, STATE_HANDLE_WORDS * sizeof(uint64_t));
    ck_assert_ptr_null(list->entry);
    ck_assert_uint_eq(state_find_list(&state, list->set).count, 0);
    ck_assert_uint_eq(state.summary.full_tables, 0);
}
END_TEST

START_TEST(the_cache_grows_to_hold_the_calls_of_many_communicators)
{
    enum { COMMUNICATORS = 2000, ROUNDS = 10 };
    int misses = 0;

    for (int i = 0; i < ROUNDS * COMMUNICATORS; i++) {
        struct call_key key = { .site = 100, .handle = 0x84000000 + i % COMMUNICATORS };
        if (call_cache_find(recorder_self, key, false))
            continue;
        call_cache_keep(recorder_self, key, (struct cached_call){ 0 });
        misses += i >= (ROUNDS - 1) * COMMUNICATORS;
    }
    ck_assert_int_lt(misses, COMMUNICATORS / 10);
}
END_TEST

START_TEST(a_cached_call_holds_until_its_type_or_anything_is_forgotten)
{
    struct call_key key = { .site = 100, .handle = 5, .type = 6, .rank = 2, .id = CALL_Send };
    struct call_key other = key;
    uint32_t frees = 0;

    other.rank++;
    call_cache_keep(recorder_self, key, (struct cached_call){ .type_frees = &frees, .peer = 9 });
    ck_assert_int_eq(call_cache_find(recorder_self, key, true)->peer, 9);
    ck_assert_ptr_null(call_cache_find(recorder_self, other, true));
    frees++;
    ck_assert_ptr_null(call_cache_find(recorder_self, key, true));
    call_cache_keep(recorder_self, key, (struct cached_call){ .type_frees = &frees });
    ck_assert_ptr_nonnull(call_cache_find(recorder_self, key, true));
    sites_check_next(100, CALL_Send);
    ck_assert_ptr_null(call_cache_find(recorder_self, key, true));
}
END_TEST

START_TEST(freed_teams_are_forgotten_oldest_first)
{
    struct team *lasting = team_create(&(struct state_team){ .id = 1 });

    for (uint64_t id = 2; id <= TEAMS_FREED_KEPT + 4; id++)
        team_destroy(team_create(&(struct state_team){ .id = id }));
    ck_assert_uint_eq(state.teams[0].id, 1);
    ck_assert_uint_eq(state.teams[3].id, TEAMS_FREED_KEPT + 4);
    ck_assert_uint_eq(state.teams[4].id, 5);
    ck_assert_uint_eq(state.summary.teams_forgotten, 3);
    team_destroy(lasting);
}
END_TEST

START_TEST(a_difference_stays_in_every_later_checkpoint)
{
    struct team *teams[2];

    for (int i = 0; i < 2; i++) {
        teams[i] = team_create(&(struct state_team){ .id = 1 });
        for (int number = 1; number <= 1000; number++)
            team_collective(teams[i], &(struct state_call){ .call = CALL_Bcast },
                            i == 1 && number == 20);
    }
    for (int power = 0; power < 10; power++)
        ck_assert_int_eq(state.checkpoints[0].hashes[power] == state.checkpoints[1].hashes[power],
                         1 << power < 20);
    ck_assert_uint_ne(state.teams[0].hash, state.teams[1].hash);
    team_destroy(teams[0]);
    team_destroy(teams[1]);
}
END_TEST

START_TEST(full_tables_set_their_marks_and_keep_what_they_have)
{
    for (int peer = 0; peer <= STATE_PEERS; peer++)
        tally_add(&peers_find(peer * 3)->sent, 1, peer);
    for (uint64_t site = 1; site <= 10000; site++)
        ck_assert_uint_eq(sites_search(site, CALL_Send).entry, site < STATE_SITES ? site : 0);
    for (int peer = 0; peer <= STATE_EPOCHS; peer++)
        epoch_of(1, peer);
    ck_assert_uint_eq(state.summary.gaps, STATE_GAP_PEERS | STATE_GAP_SITES | STATE_GAP_EPOCHS);
    ck_assert_uint_eq(peers_find(15)->sent.tags, 5);
    ck_assert_uint_eq(sites_search(9, CALL_Send).entry, 9);
    ck_assert(!sites_search(9, CALL_Send).is_new);
}
END_TEST

START_TEST(a_state_that_turns_to_zeros_breaks_nothing)
{
    struct request *request = request_take(7);
    struct state_peer *peer = peers_find(3);

    memset(&state, 0, sizeof state);
    ck_assert_ptr_eq(peers_find(3), peer);
    ck_assert_ptr_ne(request_take(8)->entry, request->entry);
    ck_assert_ptr_eq(request_find(7), request);
}
END_TEST

enum { THREADS = 64, EDITS = 1000 };
static pthread_barrier_t all_joined;

static void edit_often(void)
{
    for (int i = 0; i < EDITS; i++) {
        recorder_edit(recorder_self);
        recorder_push(recorder_self)->call = CALL_Send;
        recorder_progress(recorder_self);
        tally_add(&peers_find(0)->sent, 1, 1);
        request_destroy(request_take(7));
        recorder_rest(recorder_self, STATE_OUTSIDE);
    }
}

static void *join_and_edit(void *unused)
{
    recorder_join();
    edit_often();
    pthread_barrier_wait(&all_joined);
    return unused;
}

START_TEST(threads_that_join_amid_edits_lose_none)
{
    pthread_t threads[THREADS];
    uint64_t progress = 0;

    pthread_barrier_init(&all_joined, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, join_and_edit, NULL);
        edit_often();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < STATE_THREADS; i++)
        progress += state.threads[i].progress;
    ck_assert_uint_eq(state.peers[0].sent.count, 2UL * THREADS * EDITS);
    ck_assert_uint_eq(progress, 2UL * THREADS * EDITS);
    ck_assert_uint_eq(STATE_COUNT(&state, threads), THREADS + 1);
    ck_assert_uint_eq(state.threads[1].tid, 0);
}
END_TEST

enum { PASSERS = 4, HANDLES = 2, PASSES = 20000 };
static bool is_given_out[HANDLES];

/* Plays MPI, which hands a handle out again as soon as a Wait has ended its request. */
static void *post_and_wait(void *unused)
{
    struct recorder_thread *thread = recorder_join();

    for (int i = 0; i < PASSES; i++) {
        uint64_t handle = 1 + (uint64_t)i % HANDLES;

        if (__atomic_exchange_n(&is_given_out[handle - 1], true, __ATOMIC_ACQUIRE))
            continue;
        recorder_edit_own(thread);
        struct request *posted = request_take_again(handle);
        if (!posted) {
            recorder_widen_edit(thread);
            posted = request_take(handle);
        }
        uint64_t bindings = requests_bindings();
        recorder_rest(thread, STATE_INSIDE);
        __atomic_store_n(&is_given_out[handle - 1], false, __ATOMIC_RELEASE);
        if (i % 16 == 0)
            sched_yield();

        recorder_edit_own(thread);
        struct request *found = request_find_as_of(handle, bindings);
        if (!found) {
            recorder_widen_edit(thread);
            found = request_find_as_of(handle, bindings);
        }
        if (found != posted)
            ck_abort_msg("a wait has found another's request");
        request_destroy(found);
        recorder_rest(thread, STATE_OUTSIDE);
    }
    return unused;
}

START_TEST(threads_that_pass_handles_on_with_no_lock_find_their_own_requests)
{
    pthread_t threads[PASSERS];

    for (int i = 0; i < PASSERS; i++)
        pthread_create(&threads[i], NULL, post_and_wait, NULL);
    for (int i = 0; i < PASSERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_le(STATE_COUNT(&state, requests), (uintmax_t)2 * PASSERS * HANDLES);
}
END_TEST

static void *join_and_stay(void *has_slot)
{
    *(bool *)has_slot = recorder_join() != NULL;
    pthread_barrier_wait(&all_joined);
    return NULL;
}

START_TEST(a_thread_past_the_budget_marks_a_gap_and_still_counts_as_progress)
{
    pthread_t threads[STATE_THREADS];
    bool has_slot[STATE_THREADS];
    int slots = 0;

    pthread_barrier_init(&all_joined, NULL, STATE_THREADS);
    for (int i = 0; i < STATE_THREADS; i++)
        pthread_create(&threads[i], NULL, join_and_stay, &has_slot[i]);
    for (int i = 0; i < STATE_THREADS; i++) {
        pthread_join(threads[i], NULL);
        slots += has_slot[i];
    }
    ck_assert_int_eq(slots, STATE_THREADS - 1);
    ck_assert(state.summary.gaps & STATE_GAP_THREADS);
    ck_assert_uint_gt(state_progress(&state), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_loop_of_polls_keeps_the_calls_before_it);
    tcase_add_test(tests, a_poll_that_succeeds_ends_the_loop);
    tcase_add_test(tests, requests_grow_to_their_budget);
    tcase_add_test(tests, a_handle_given_out_during_a_wait_is_not_that_waits);
    tcase_add_test(tests, a_record_keeps_its_handle_until_it_has_long_been_idle);
    tcase_add_test(tests, ever_new_handles_lose_no_request);
    tcase_add_test(tests, threads_share_an_entry_once_their_own_have_taken_a_quarter);
    tcase_add_test(tests, a_list_past_the_budget_lies_outside_the_record);
    tcase_add_test(tests, the_cache_grows_to_hold_the_calls_of_many_communicators);
    tcase_add_test(tests, a_cached_call_holds_until_its_type_or_anything_is_forgotten);
    tcase_add_test(tests, threads_that_pass_handles_on_with_no_lock_find_their_own_requests);
    tcase_add_test(tests, freed_teams_are_forgotten_oldest_first);
    tcase_add_test(tests, a_difference_stays_in_every_later_checkpoint);
    tcase_add_test(tests, full_tables_set_their_marks_and_keep_what_they_have);
    tcase_add_test(tests, a_state_that_turns_to_zeros_breaks_nothing);
    tcase_add_test(tests, a_thread_past_the_budget_marks_a_gap_and_still_counts_as_progress);
    tcase_add_test(tests, threads_that_join_amid_edits_lose_none);
}
