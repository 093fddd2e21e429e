/* Random programs, run in the simulator and diagnosed. SEEDS=N runs more. */
#include "diagnose/diagnose.h"
#include "support/simulator.h"
#include "unit.h"

#include <inttypes.h>

struct outcome {
    bool finished;
    bool ever_certain;              /* at some step */
    bool certain, explained, clean; /* at the last */
};

static uint64_t seed_count(void)
{
    const char *given = getenv("SEEDS");
    return given ? strtoull(given, NULL, 10) : 250;
}

static void judge(struct simulator *simulator, struct outcome *outcome)
{
    struct findings findings = { 0 };
    diagnose(simulator_job(simulator), &findings);
    const struct finding *first = findings.list.count ? findings.list.items[0] : NULL;
    outcome->certain = findings_certain_hang(&findings) != NULL;
    outcome->ever_certain |= outcome->certain;
    outcome->explained = first && first->kind <= KIND_DEADLOCK && first->ranks.count > 0 &&
                         first->severity == SEVERITY_ERROR && first->sites.count > 0 && first->hint;
    outcome->clean = !first || first->severity == SEVERITY_NOTE;
    findings_free(&findings);
}

static struct outcome play(const struct sim_program *program, uint64_t seed, bool every_step)
{
    struct outcome outcome = { 0 };
    struct simulator *simulator = simulator_create(program, seed);
    while (simulator_step(simulator))
        if (every_step)
            judge(simulator, &outcome);
    outcome.finished = simulator_finished(simulator);
    if (!outcome.finished)
        judge(simulator, &outcome);
    simulator_destroy(simulator);
    return outcome;
}

/* A run that finishes is played again, to be diagnosed at every step. */
static struct outcome run(uint64_t seed, int mistakes, bool wildcards)
{
    struct sim_program program;
    sim_generate(&program, &seed, mistakes, wildcards);
    struct outcome outcome = play(&program, seed, false);
    return outcome.finished ? play(&program, seed, true) : outcome;
}

START_TEST(correct_programs_finish_with_no_finding)
{
    for (uint64_t seed = 0; seed < seed_count() / 8; seed++) {
        struct outcome outcome = run(seed, 0, false);
        ck_assert_msg(outcome.finished && outcome.clean && !outcome.ever_certain, "seed %" PRIu64,
                      seed);
    }
}
END_TEST

START_TEST(stuck_programs_are_explained_and_no_others_are_certain)
{
    uint64_t stuck = 0, certain = 0;
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        struct outcome outcome = run(seed, 1 + (int)(seed % 3), _i);
        if (outcome.finished)
            ck_assert_msg(!outcome.ever_certain, "seed %" PRIu64 " finishes", seed);
        else
            ck_assert_msg(outcome.explained, "seed %" PRIu64 " is stuck", seed);
        stuck += !outcome.finished;
        certain += outcome.certain;
    }
    /* Neither half may be idle, and caution alone must not pass. */
    ck_assert_uint_gt(stuck, seed_count() / 4);
    ck_assert_uint_lt(stuck, seed_count() * 7 / 8);
    ck_assert_uint_gt(certain, stuck * 3 / 4);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, correct_programs_finish_with_no_finding);
    tcase_add_loop_test(tests, stuck_programs_are_explained_and_no_others_are_certain, 0, 2);
}
