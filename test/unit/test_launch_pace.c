#include "launch/pace.h"
#include "unit.h"

enum { HOUR = 3600, SAMPLES_PER_SECOND = 2, TIMEOUT = 60 };

struct job_shape {
    int size;
    int step_seconds; /* the sample progresses this often */
    bool quiet;       /* the ranks find such a pause unusual */
    bool one_rank_stuck;
};

struct loads {
    int count;
    double first, first_after_timeout;
};

static struct loads simulate(struct job_shape shape)
{
    struct pace pace = { .timeout = TIMEOUT };
    struct loads loads = { 0 };
    for (int tick = 0; tick < HOUR * SAMPLES_PER_SECOND; tick++) {
        double now = (double)tick / SAMPLES_PER_SECOND;
        double stall =
            (double)(tick % (shape.step_seconds * SAMPLES_PER_SECOND)) / SAMPLES_PER_SECOND;
        struct watcher_sample sample = { .found = true,
                                         .size = shape.size,
                                         .quiet = shape.quiet,
                                         .stalled_seconds = stall,
                                         .longest_wait_seconds =
                                             shape.one_rank_stuck ? now : stall };
        if (!pace_wants_load(&pace, &sample, now))
            continue;
        if (loads.count++ == 0)
            loads.first = now;
        if (now >= TIMEOUT && loads.first_after_timeout == 0)
            loads.first_after_timeout = now;
    }
    return loads;
}

START_TEST(job_that_progresses_is_never_read_whole)
{
    ck_assert_int_eq(simulate((struct job_shape){ .size = 4, .step_seconds = 1 }).count, 0);
}

START_TEST(large_job_with_long_steps_or_an_idle_rank_is_never_read_whole)
{
    struct job_shape shape = { .size = 100000, .step_seconds = 20, .one_rank_stuck = true };
    ck_assert_int_eq(simulate(shape).count, 0);
}

START_TEST(stall_is_read_early_then_at_the_timeout_then_rarely)
{
    struct loads loads =
        simulate((struct job_shape){ .size = 1000, .step_seconds = HOUR, .quiet = true });
    ck_assert_double_eq(loads.first, 2);
    ck_assert_double_le(loads.first_after_timeout, TIMEOUT + 1);
    ck_assert_int_lt(loads.count, 80);
}

START_TEST(some_ranks_of_a_small_job_may_have_deadlocked)
{
    struct job_shape shape = { .size = 64, .step_seconds = 1, .one_rank_stuck = true };
    ck_assert_double_eq(simulate(shape).first, 2);
}

START_TEST(ranks_read_in_a_second_are_bounded)
{
    struct job_shape shape = { .size = 100000, .step_seconds = 5, .quiet = true };
    struct loads loads = simulate(shape);
    ck_assert_int_gt(loads.count, 0);
    ck_assert_int_le(loads.count * shape.size, HOUR * PACE_RANKS_PER_SECOND);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, job_that_progresses_is_never_read_whole);
    tcase_add_test(tests, large_job_with_long_steps_or_an_idle_rank_is_never_read_whole);
    tcase_add_test(tests, stall_is_read_early_then_at_the_timeout_then_rarely);
    tcase_add_test(tests, some_ranks_of_a_small_job_may_have_deadlocked);
    tcase_add_test(tests, ranks_read_in_a_second_are_bounded);
}
