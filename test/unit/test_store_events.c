#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/events.h"
#include "record/store/say.h"
#include "support/stores.h"
#include "unit.h"

enum { WRITERS = 4, EVENTS_EACH = 200 };

static void *log_many(void *kind)
{
    for (int i = 0; i < EVENTS_EACH; i++)
        log_number(*(enum event_kind *)kind, i);
    return NULL;
}

START_TEST(threads_lose_and_mix_no_lines)
{
    struct state *state = open_as_rank_0(MODES[_i]);
    static enum event_kind kinds[WRITERS] = { EVENT_spawn, EVENT_spawning, EVENT_suspended,
                                              EVENT_port };
    pthread_t threads[WRITERS];

    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, log_many, &kinds[i]), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    abort_and_finish(state);

    const struct rank *rank = stored("logs", 0);
    int next[EVENT_KINDS] = { 0 };
    ck_assert_uint_eq(rank->event_count, WRITERS * EVENTS_EACH + 1);
    for (const struct job_event *event = rank->events; event < rank->events + rank->event_count - 1;
         event++)
        ck_assert_int_eq(job_event_int(event, FIELD_count, -1), next[event->kind]++);
}
END_TEST

START_TEST(a_long_life_keeps_its_first_and_latest_events_and_all_definitions)
{
    enum { EVENTS = 50000 };
    struct state *state = open_as_rank_0(MODES[_i]);

    for (int i = 0; i < EVENTS; i++) {
        log_number(i == EVENTS / 2 ? EVENT_script : EVENT_stall, i);
        if (i % 10000 == 0)
            store_finish();
    }
    abort_and_finish(state);

    const char *log = text_of(only("logs/*/rank-0.log"));
    ck_assert_ptr_nonnull(strstr(strstr(log, " stall count=0\n"), " script count=25000\n"));
    ck_assert_ptr_null(strstr(log, " stall count=25001\n"));
    for (int alone = 0; alone < 2; alone++) {
        const struct rank *rank = stored(alone ? "logs/*/rank-0.log" : "logs", 0);
        const struct job_event *last = &rank->events[rank->event_count - 1];
        ck_assert_int_eq(last->kind, EVENT_abort);
        ck_assert_int_eq(job_event_int(last - 5000, FIELD_count, 0), EVENTS - 5000);
        ck_assert_uint_eq(rank->summary->gaps, alone ? 0 : STATE_GAP_EVENTS);
    }
}
END_TEST

START_TEST(repeats_are_counted)
{
    struct state *state = open_as_rank_0(LINK_MAP);
    int logged = 0;

    for (int i = 0; i < 1000; i++) {
        struct event event;
        if (log_begin_counted(&event, EVENT_spawn, 0xabc)) {
            log_append(&event);
            logged++;
        }
    }
    abort_and_finish(state);
    store_finish();

    ck_assert_int_eq(logged, 10);
    const char *last =
        strstr(text_of(only("logs/*/rank-0.log")), " spawn repeat-key=0xabc repeat=512");
    ck_assert_str_eq(strstr(last, " repeats "), " repeats repeat-key=0xabc repeat=1000\n");
}
END_TEST

static void say_as_another_rank(void)
{
    setenv("PMI_RANK", "1", 1);
    open_in("logs", LINK_MAP);
    say_once("stall", "first");
    store_finish();
}

START_TEST(one_rank_speaks_for_the_world)
{
    launch_as("0", "2");
    run_in_child(say_as_another_rank, 0);
    await_last_copy();
    open_in("logs", LINK_MAP);
    say_once("stall", "second");
    store_finish();
    ck_assert_str_eq(text_of("said"), "mpiwhy: first\n");
}
END_TEST

START_TEST(file_in_the_place_of_standard_error_is_left_alone)
{
    open_as_rank_0(LINK_MAP);
    int original = dup(STDERR_FILENO);
    ck_assert_ptr_nonnull(freopen("data", "w", stderr));
    say_line("heard");
    store_finish();
    ck_assert_str_eq(text_of("data"), "");

    dup2(original, STDERR_FILENO);
    store_tick();
    ck_assert_str_eq(text_of("said"), "mpiwhy: heard\n");
}
END_TEST

START_TEST(closed_standard_error_raises_no_signal)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    errno = EDOM;
    say_line("unheard");
    ck_assert_int_eq(errno, EDOM);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    int modes = UNIT_COUNT(MODES);

    tcase_add_loop_test(tests, threads_lose_and_mix_no_lines, 0, modes);
    tcase_add_loop_test(tests, a_long_life_keeps_its_first_and_latest_events_and_all_definitions, 0,
                        modes);
    tcase_add_test(tests, repeats_are_counted);
    tcase_add_test(tests, one_rank_speaks_for_the_world);
    tcase_add_test(tests, file_in_the_place_of_standard_error_is_left_alone);
    tcase_add_test(tests, closed_standard_error_raises_no_signal);
}
