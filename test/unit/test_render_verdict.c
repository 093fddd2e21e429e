#include "support/builder.h"
#include "unit.h"

#include "model/findings.h"
#include "render/render.h"

#include <signal.h>
#include <string.h>

static struct builder *b;
static struct findings findings;
static struct render_options options = { .width = 1000 };

static void set_up(void)
{
    b = builder_create(3);
    builder_finalize(b, 0);
    builder_finalize(b, 2);
}

static void tear_down(void)
{
    findings_free(&findings);
    builder_destroy(b);
}

static void render_top(const struct job *job, const struct findings *found,
                       const struct render_options *how, struct strbuf *out)
{
    struct live live = { 0 };
    live_render(&live, job, found, how, 0, out);
    live_free(&live);
}

/* NULL stands for a healthy job. */
static void expect_unknown(const char *words)
{
    static renderer *const renderers[] = { render_text, render_html, render_dot, render_top,
                                           render_json };
    const struct job *job = builder_spoilt_job(b);
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        struct strbuf out = { 0 };
        renderers[i](job, &findings, &options, &out);
        const char *healthy =
            renderers[i] == render_json ? "\"verdict\": \"healthy\"" : "no problem found";
        ck_assert_msg(strstr(out.text, words ? words : healthy), "%.1000s", out.text);
        ck_assert(!words || !strstr(out.text, healthy));
        strbuf_free(&out);
    }
}

START_TEST(a_finished_job_is_healthy_unless_its_launcher_failed)
{
    builder_finalize(b, 1);
    expect_unknown(NULL);
    options.launcher_status = 1;
    expect_unknown("the launcher failed with status 1");
    options.launcher_status = -SIGSEGV;
    expect_unknown("the launcher was killed by SIGSEGV");
}
END_TEST

START_TEST(a_warning_does_not_hide_that_the_launcher_failed)
{
    builder_finalize(b, 1);
    finding_summary(findings_add(&findings, KIND_ENVIRONMENT, SEVERITY_WARNING, LAYER_SYSTEM), "x");
    options.launcher_status = 2;
    struct strbuf out = { 0 };
    render_text(builder_job(b), &findings, &options, &out);
    ck_assert(strstr(out.text, "; the launcher failed with status 2\n"));
    strbuf_free(&out);
}
END_TEST

START_TEST(a_job_that_was_killed_or_still_runs_is_not_healthy)
{
    builder_busy(b, 1);
    expect_unknown("the records do not say why");
    builder_alive(b, 1, true);
    expect_unknown("it has not ended");
}
END_TEST

START_TEST(a_failure_after_finalize_is_not_healthy)
{
    builder_finalize(b, 1);
    builder_state(b, 1)->end.code = 1;
    expect_unknown("rank 1 failed after MPI_Finalize");
}
END_TEST

START_TEST(a_missing_rank_is_named)
{
    builder_lose(b, 1, _i);
    expect_unknown("no readable record of rank 1");
}
END_TEST

START_TEST(a_damaged_rank_is_named)
{
    builder_finalize(b, 1);
    builder_cut(b, 1, offsetof(struct state, teams));
    expect_unknown("the record of rank 1 is damaged");
}
END_TEST

START_TEST(lost_events_may_hide_a_fault)
{
    builder_log(b, 1, "%s", _i ? "log-full limit=1" : "record-fault what=log error=full");
    builder_finalize(b, 1);
    expect_unknown("rank 1 could not record everything");
}
END_TEST

START_TEST(unrecorded_children_may_hide_a_fault)
{
    builder_team(b, 1,
                 (struct state_team){ .id = 77,
                                      .size = 1,
                                      .remote_size = 1,
                                      .flags = STATE_TEAM_INTER | STATE_TEAM_FOREIGN,
                                      .made_by = CALL_Comm_spawn });
    builder_finalize(b, 1);
    expect_unknown("no record of what rank 1 spawned");
}
END_TEST

static const struct {
    uint32_t gap;
    const char *words;
} gaps[] = {
    { STATE_GAP_THREADS, "not all calls of rank 1" },
    { STATE_GAP_REQUESTS, "not all calls of rank 1" },
    { STATE_GAP_PEERS, "not all calls of rank 1" },
    { STATE_GAP_TEAMS, "not all calls of rank 1" },
    { STATE_GAP_UNKNOWN_TEAM, "rank 1 used a communicator that is not recorded" },
    { STATE_GAP_TALLIES, "whether all messages to and from rank 1 arrived" },
    { STATE_GAP_SITES | STATE_GAP_EPOCHS, NULL },
};

START_TEST(a_gap_counts_if_it_can_hide_a_fault)
{
    builder_finalize(b, 1);
    builder_state(b, 1)->summary.gaps = gaps[_i].gap;
    expect_unknown(gaps[_i].words);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_finished_job_is_healthy_unless_its_launcher_failed);
    tcase_add_test(tests, a_warning_does_not_hide_that_the_launcher_failed);
    tcase_add_test(tests, a_job_that_was_killed_or_still_runs_is_not_healthy);
    tcase_add_test(tests, a_failure_after_finalize_is_not_healthy);
    tcase_add_loop_test(tests, a_missing_rank_is_named, 0, 2);
    tcase_add_test(tests, a_damaged_rank_is_named);
    tcase_add_loop_test(tests, lost_events_may_hide_a_fault, 0, 2);
    tcase_add_test(tests, unrecorded_children_may_hide_a_fault);
    tcase_add_loop_test(tests, a_gap_counts_if_it_can_hide_a_fault, 0, UNIT_COUNT(gaps));
}
