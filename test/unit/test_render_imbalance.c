#include "support/builder.h"
#include "support/random.h"
#include "unit.h"

#include "diagnose/speed/imbalance.h"
#include "model/profile.h"

#include <stdio.h>
#include <string.h>

static struct builder *b;
static struct findings findings;

static void tear_down(void)
{
    findings_free(&findings);
    builder_destroy(b);
}

static void sample(int rank, uint64_t samples, uint64_t in_mpi)
{
    struct state *state = builder_state(b, rank);
    state->watch.samples = samples;
    state->watch.samples_in_mpi = in_mpi;
    STATE_COUNT(state, sites) = 2;
    state->sites[1] = (struct state_site){ .site = builder_site(b, "main", "main.c", 9),
                                           .call = CALL_Allreduce,
                                           .calls = 10,
                                           .bytes = 80,
                                           .samples = in_mpi };
    snprintf(state->header.host, STATE_NAME, "node%d", rank / 2);
}

static const struct finding *note(void)
{
    diagnose_imbalance(builder_job(b), &findings);
    return findings_find(&findings, KIND_IMBALANCE);
}

static const struct {
    uint64_t samples, in_mpi[4];
    const char *ranks, *hint;
} splits[] = {
    { 1000, { 600, 50, 610, 590 }, "1", "more evenly" },
    { 1000, { 600, 600, 20, 30 }, "2-3", "those hosts" },
    { 1000, { 900, 890, 910, 905 }, NULL, NULL }, /* slow, but for all alike */
    { 1000, { 200, 100, 150, 120 }, NULL, NULL },
    { 20, { 20, 0, 20, 20 }, NULL, NULL }, /* too short to tell */
    { 0, { 0, 0, 0, 0 }, NULL, NULL },
};

START_TEST(the_ranks_that_others_wait_for_are_named)
{
    b = builder_create(4);
    for (int rank = 0; rank < 4; rank++)
        sample(rank, splits[_i].samples, splits[_i].in_mpi[rank]);
    const struct finding *found = note();
    ck_assert(!found == !splits[_i].ranks);
    if (found) {
        ck_assert(strcmp(rankset_brief(&found->ranks).text, splits[_i].ranks) == 0);
        ck_assert_ptr_nonnull(strstr(found->hint, splits[_i].hint));
        ck_assert_int_eq(found->sites.items[0].place->line, 9);
    }
}
END_TEST

START_TEST(the_luck_of_sampling_is_no_imbalance)
{
    enum { RANKS = 300, SAMPLES = 50 };
    uint64_t seed = (uint64_t)_i;
    b = builder_create(RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        uint64_t in_mpi = 0;
        for (int i = 0; i < SAMPLES; i++)
            in_mpi += random_below(&seed, 2);
        sample(rank, SAMPLES, in_mpi);
    }
    ck_assert_ptr_null(note());
}
END_TEST

START_TEST(the_wait_behind_a_hang_is_no_imbalance)
{
    b = builder_create(2);
    sample(0, 1000, 900);
    sample(1, 1000, 0);
    findings_add(&findings, KIND_STALLED_RANK, SEVERITY_WARNING, LAYER_APPLICATION)->hang = true;
    ck_assert_ptr_null(note());
}
END_TEST

START_TEST(a_profile_adds_up_by_site_and_host)
{
    b = builder_create(4);
    sample(0, 100, 10);
    sample(1, 200, 60);
    sample(2, 100, 80);
    struct state *twice = builder_state(b, 0);
    twice->sites[STATE_COUNT(twice, sites)++] = twice->sites[1];
    twice->watch.samples_in_mpi = 20;

    struct profile profile;
    profile_build(&profile, builder_job(b), NULL, NULL);
    ck_assert(profile.ranks == 3 && profile.by_site.count == 1 && profile.hosts.count == 2);
    const struct profile_entry *site = &profile.by_site.items[0];
    ck_assert(site->calls == 40 && site->bytes == 320 && site->share.most_rank->number == 2);
    ck_assert_double_eq_tol(site->share.least, 0.2, 1e-9);
    ck_assert_double_eq_tol(site->share.mean, (0.2 + 0.3 + 0.8) / 3, 1e-9);
    ck_assert_str_eq(profile.hosts.items[1].name, "node0");
    ck_assert_double_eq_tol(profile.hosts.items[1].share.mean, 0.25, 1e-9);
    profile_free(&profile);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, the_ranks_that_others_wait_for_are_named, 0, UNIT_COUNT(splits));
    tcase_add_loop_test(tests, the_luck_of_sampling_is_no_imbalance, 0, 3);
    tcase_add_test(tests, the_wait_behind_a_hang_is_no_imbalance);
    tcase_add_test(tests, a_profile_adds_up_by_site_and_host);
}
