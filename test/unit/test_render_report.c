#include "support/builder.h"
#include "unit.h"

#include "model/findings.h"
#include "render/render.h"
#include "render/text/text.h"

#include <jansson.h>
#include <signal.h>
#include <string.h>

static struct builder *b;
static struct findings findings;
static struct render_options options;
static struct strbuf out;

static void tear_down(void)
{
    findings_free(&findings);
    builder_destroy(b);
    strbuf_free(&out);
}

static const char *rendered(renderer *render)
{
    strbuf_truncate(&out, 0);
    render(builder_job(b), &findings, &options, &out);
    return strbuf_text(&out);
}

static int lines(void)
{
    return page_lines(&(struct page){ &out, &options });
}

/* Runs of blanks count as one, and so does a line that was wrapped or aligned. */
static bool says(const char *words)
{
    struct strbuf plain = { 0 };
    for (const char *next = strbuf_text(&out); *next; next++)
        if (!strchr(" \n", *next) || (next[1] && !strchr(" \n", next[1])))
            strbuf_add_char(&plain, *next == '\n' ? ' ' : *next);
    bool found = strstr(strbuf_text(&plain), words);
    strbuf_free(&plain);
    return found;
}

#define EXPECT(words) ck_assert_msg(says(words), "no \"%s\" in\n%.3000s", words, strbuf_text(&out))
#define EXPECT_NO(words) ck_assert_msg(!says(words), "\"%s\" in\n%.3000s", words, strbuf_text(&out))

static uint64_t line(int number)
{
    return builder_site(b, "main", "main.c", number);
}

static void receive(int rank, int peer, int tag, int at)
{
    builder_enter(
        b, rank,
        (struct state_call){ .call = CALL_Recv, .peer = peer, .tag = tag, .site = line(at) });
}

static struct finding *blame(int rank, enum severity severity)
{
    struct finding *finding = findings_add(&findings, KIND_DEADLOCK, severity, LAYER_APPLICATION);
    rankset_add(&finding->ranks, rank);
    finding_summary(finding, "rank %d is at fault", rank);
    return finding;
}

START_TEST(a_wait_names_its_open_requests)
{
    b = builder_create(4);
    struct state_call post = { .call = CALL_Irecv, .peer = 2, .tag = 6, .site = line(13) };
    struct state_request_entry *awaited[2] = { builder_call(b, 0, post) };
    post.peer = 1;
    builder_call(b, 0, post);
    post.peer = PEER_ANY;
    awaited[1] = builder_call(b, 0, post);
    builder_wait(b, 0, (struct state_call){ .call = CALL_Waitany, .site = line(15) }, awaited, 2);
    for (int rank = 1; rank < 3; rank++)
        builder_enter(b, rank, (struct state_call){ .call = CALL_Barrier, .site = line(21) });
    builder_lose(b, 3, false);
    rendered(render_text);
    EXPECT("0 in MPI_Waitany at main.c:15 for 10 s waiting for rank 2 with tag 6 (MPI_Irecv at "
           "main.c:13), or any rank with tag 6 (MPI_Irecv at main.c:13) "
           "1-2 in MPI_Barrier at main.c:21 for 10 s waiting for collective #1 on MPI_COMM_WORLD "
           "3 no log");
}
END_TEST

static const struct {
    int step, offset;
    const char *words;
} patterns[] = {
    { 1, 1, "0-49 in MPI_Recv at main.c:9 for 10 s each waiting for the next rank with tag 3" },
    { 1, 49, "each waiting for the previous rank with" },
    { 1, 10, "each waiting for the rank 10 above with" },
    { 0, 7, "0-49 in MPI_Recv at main.c:9 for 10 s waiting for rank 7 with tag 3" },
    { 7, 1,
      "0-49 in MPI_Recv at main.c:9 for 10 s their waits differ: rank 0 is waiting for rank 1" },
};

START_TEST(ranks_at_one_place_are_one_row)
{
    b = builder_create(50);
    for (int rank = 0; rank < 50; rank++)
        receive(rank, (rank * patterns[_i].step + patterns[_i].offset) % 50, 3, 9);
    rendered(render_text);
    EXPECT(patterns[_i].words);
}
END_TEST

START_TEST(the_odd_wait_in_a_ring_gets_its_own_row)
{
    b = builder_create(50);
    for (int rank = 0; rank < 50; rank++)
        receive(rank, (rank + 1) % 50, rank == 17 ? 4 : 3, 9);
    rendered(render_text);
    EXPECT("0-16,18-49 in MPI_Recv at main.c:9 for 10 s each waiting for the next rank with tag 3 "
           "17 in MPI_Recv at main.c:9 for 10 s waiting for rank 18 with tag 4");
}
END_TEST

START_TEST(scattered_ranks_are_counted)
{
    b = builder_create(200);
    for (int rank = 0; rank < 200; rank += 2)
        receive(rank, 1, 3, 9);
    rendered(render_text);
    EXPECT("0,2,4,6,... (100 in all) in MPI_Recv at main.c:9");
}
END_TEST

START_TEST(ends_are_shown_with_their_statuses)
{
    b = builder_create(4);
    builder_state(b, 0)->end = (struct state_end){ .how = STATE_END_EXIT, .code = 3 };
    builder_state(b, 1)->end =
        (struct state_end){ .how = STATE_END_FAULT, .fault.signal = SIGSEGV };
    builder_state(b, 2)->end = (struct state_end){ .how = STATE_END_EXIT, .code = 4 };
    builder_finalize(b, 3);
    rendered(render_text);
    EXPECT("exited with status 3 1 outside MPI for 10 s crashed with SIGSEGV 2");
    EXPECT("exited with status 4 3 finished");
}
END_TEST

static void give_stack(int rank, int step_line, bool recursive)
{
    uint64_t step = builder_site(b, "step", "step.c", step_line);
    uint64_t frames[] = { builder_site(b, "__libc_inner", "x.c", 1),
                          builder_site(b, "__libc_read", "x.c", 2),
                          step,
                          recursive ? step : builder_site(b, "__libc_qsort", "x.c", 3),
                          line(5),
                          builder_site(b, "__libc_start_main", "x.c", 4) };
    builder_stack(b, rank, frames, COUNT_OF(frames));
}

START_TEST(stacks_merge_into_a_tree)
{
    b = builder_create(4);
    for (int rank = 0; rank < 4; rank++)
        give_stack(rank, rank == 2 ? 8 : 7, rank == 2);
    receive(3, 0, 0, 7);
    give_stack(3, 7, false);
    ck_assert_msg(strstr(rendered(render_text),
                         "stacks:\n"
                         "  0-3  main at main.c:5\n"
                         "  |- 0-1,3  step at step.c:7\n"
                         "  |  |- 0-1  libc_read\n"
                         "  |  `- 3    MPI_Recv\n"
                         "  `- 2      step at step.c:8 (recursive) > libc_read\n"),
                  "%s", strbuf_text(&out));
    options.all_frames = options.unicode = true;
    rendered(render_text);
    EXPECT("0-3 __libc_start_main at x.c:4 › main at main.c:5 ├─");
}
END_TEST

START_TEST(events_fold_and_ignore_the_skew_between_hosts)
{
    b = builder_create(3);
    strcpy(builder_state(b, 2)->header.host, "far");
    builder_state(b, 2)->header.started_ms -= 300 * 1000;
    builder_state(b, 1)->header.started_ms += 2 * 1000;
    builder_log(b, 1, "abort code=1");
    builder_log(b, 0, "signal signal=15");
    builder_log(b, 2, "signal signal=15");
    builder_log(b, 2, "host cpus=2");
    rendered(render_text);
    EXPECT("ranks 0,2 got SIGTERM");
    ck_assert(strstr(out.text, "got SIGTERM") < strstr(out.text, "called MPI_Abort with code 1"));
    EXPECT_NO("cpus=2");
    options.timeline = true;
    rendered(render_text);
    EXPECT("rank 2 host: cpus=2");
}
END_TEST

static void build_chaos(int size)
{
    b = builder_create(size);
    for (int rank = 0; rank < size; rank++) {
        receive(rank, 0, rank, 100 + rank);
        give_stack(rank, 100 + rank, false);
        snprintf(builder_state(b, rank)->header.host, STATE_NAME, "node%d", rank / 2);
        builder_log(b, rank, "abort code=%d", rank);
        struct finding *finding = blame((rank + 177) % size, SEVERITY_ERROR);
        for (int i = 0; i < 30; i++)
            finding_evidence(finding, "%0*d %0*d %0*d %0*d", 90, i, 90, i, 90, i, 90, i);
        finding_hint(finding, "%*s", 400, "do something");
    }
}

START_TEST(a_job_in_which_nothing_agrees_gets_a_short_report)
{
    build_chaos(300);
    findings.io_checks = "MPI-IO: checked";
    rendered(render_text);
    ck_assert_msg(lines() < 60, "%.4000s", out.text);
    EXPECT("177 in MPI_Recv at main.c:277");
    EXPECT("more findings)");
    EXPECT("more groups, with");
    EXPECT("MPI-IO: checked");

    rendered(render_html);
    EXPECT("177</b> <code><span>step at step.c:277");
    ck_assert_uint_lt(out.length, 1000 * 1000);

    options.all = true;
    rendered(render_text);
    EXPECT("299 in MPI_Recv at main.c:399");
    EXPECT("299 step at step.c:399");
    EXPECT_NO("more ");
}
END_TEST

START_TEST(a_verdict_is_wrapped_only_for_a_terminal)
{
    b = builder_create(1);
    blame(0, SEVERITY_ERROR)->certain = true;
    ck_assert(strstr(rendered(render_text), "error: rank 0 is at fault  [application, certain]\n"));
    options.width = 40;
    ck_assert(
        strstr(rendered(render_text), "error: rank 0 is at fault\n  [application, certain]\n"));
}
END_TEST

START_TEST(a_screen_fits_its_terminal)
{
    build_chaos(200);
    struct live live = { 0 };
    live_render(&live, builder_job(b), &findings, &options, 12, &out);
    live_free(&live);
    ck_assert_int_le(lines(), 12);
    EXPECT("error: rank 177 is at fault");
    EXPECT("177 0 10 s in MPI_Recv");
}
END_TEST

START_TEST(calls_per_second_are_those_since_the_last_screen)
{
    b = builder_create(2);
    struct live live = { 0 };
    for (uint64_t screen = 0; screen < 2; screen++) {
        struct state *state = builder_state(b, 0);
        state->watch.tick += 2000 / STATE_TICK_MS;
        STATE_COUNT(state, sites) = 2;
        state->sites[1] = (struct state_site){ .call = CALL_Send, .calls = 1000000 + 500 * screen };
        builder_busy(b, 0);
        builder_alive(b, 0, false);
        builder_lose(b, 1, false);
        strbuf_truncate(&out, 0);
        live_render(&live, builder_job(b), NULL, &options, 0, &out);
    }
    live_free(&live);
    EXPECT("0 250 outside MPI");
    EXPECT_NO("no log");
}
END_TEST

START_TEST(a_healthy_job_is_brief_however_many_notes)
{
    b = builder_create(2);
    builder_finalize(b, 0);
    builder_finalize(b, 1);
    rendered(render_text);
    ck_assert_int_eq(lines(), 2);
    findings.io_checks = "MPI-IO: checked";
    for (int i = 0; i < 4; i++)
        blame(i, SEVERITY_NOTE)->kind = i == 2 ? KIND_IMBALANCE : KIND_ENVIRONMENT;
    rendered(render_text);
    ck_assert_int_eq(lines(), 3);
    EXPECT("note: rank 2 is at fault (3 more notes");
    EXPECT_NO("MPI-IO");
    options.one_line = true;
    rendered(render_text);
    ck_assert_int_eq(lines(), 1);
    EXPECT(": no problem found");
}
END_TEST

START_TEST(without_states_nothing_is_said_of_the_end)
{
    b = builder_create(1);
    builder_lose(b, 0, true);
    rendered(render_text);
    EXPECT(") has no record that can be read; a fault may have been missed");
    EXPECT("ranks: 0 no state, only a log");
}
END_TEST

START_TEST(without_states_no_report_reassures_or_counts_calls)
{
    b = builder_create(2);
    builder_lose(b, 0, true);
    builder_lose(b, 1, true);
    options.profile = true;
    rendered(_i ? render_html : render_text);
    EXPECT("there is no readable record of ranks 0-1");
    EXPECT("unknown: calls are counted in the hosts");
    EXPECT_NO("no problem");
    EXPECT_NO("0 MPI calls");
    EXPECT_NO("too short");
    EXPECT_NO("Last calls");
}
END_TEST

START_TEST(json_names_a_world_only_if_it_was_spawned)
{
    b = builder_create(1);
    builder_spawn(b, 0, 3, 0);
    struct finding *finding = blame(2, SEVERITY_ERROR);
    finding->world = 1;
    finding_evidence(finding, "a\t\"b\"");
    finding_site(finding, 2, NULL, NULL);
    finding_site_in(finding, &builder_job(b)->ranks[0], "MPI_Recv", NULL);

    json_t *report = json_loads(rendered(render_json), 0, NULL);
    int size, world, rank, site_world, launched = -1;
    const char *evidence;
    ck_assert_int_eq(
        json_unpack(report, "{s:{s:i}, s:[{s:i, s:[i!], s:[s], s:[{s:i, s:n}, {s?i}]}]}", "job",
                    "size", &size, "findings", "world", &world, "ranks", &rank, "evidence",
                    &evidence, "sites", "world", &site_world, "line", "world", &launched),
        0);
    ck_assert(size == 1 && world == 1 && rank == 2 && site_world == 1 && launched == -1);
    ck_assert_str_eq(evidence, "a  \"b\"");
    json_decref(report);
    rendered(render_text);
    EXPECT("0-2 of world 1 outside MPI");
}
END_TEST

START_TEST(one_lost_byte_among_many_ranks_is_drawn)
{
    b = builder_create(1);
    struct finding_file *file = &blame(0, SEVERITY_ERROR)->file;
    file->path = "out.dat";
    for (int rank = 0; rank < 100000; rank++)
        ARRAY_PUSH(&file->extents,
                   (struct finding_extent){ rank, (uint64_t)rank << 20, 1 << 20, EXTENT_WRITTEN });
    ARRAY_PUSH(&file->extents, (struct finding_extent){ 50100, 50100ULL << 20, 1, EXTENT_LOST });
    rendered(render_html);
    EXPECT("<path class=lost d='M250 0H251V1H250z'/>");
    ck_assert_uint_lt(out.length, 50 * 1000);
}
END_TEST

START_TEST(dot_quotes_what_graphviz_would_expand)
{
    b = builder_create(1);
    finding_summary(blame(0, SEVERITY_ERROR), "\"]; \\N &lt;");
    rendered(render_dot);
    EXPECT("\\\"]; \\\\N &amp;lt;\\n");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_wait_names_its_open_requests);
    tcase_add_loop_test(tests, ranks_at_one_place_are_one_row, 0, UNIT_COUNT(patterns));
    tcase_add_test(tests, the_odd_wait_in_a_ring_gets_its_own_row);
    tcase_add_test(tests, scattered_ranks_are_counted);
    tcase_add_test(tests, ends_are_shown_with_their_statuses);
    tcase_add_test(tests, stacks_merge_into_a_tree);
    tcase_add_test(tests, events_fold_and_ignore_the_skew_between_hosts);
    tcase_add_test(tests, a_job_in_which_nothing_agrees_gets_a_short_report);
    tcase_add_test(tests, a_verdict_is_wrapped_only_for_a_terminal);
    tcase_add_test(tests, a_screen_fits_its_terminal);
    tcase_add_test(tests, calls_per_second_are_those_since_the_last_screen);
    tcase_add_test(tests, a_healthy_job_is_brief_however_many_notes);
    tcase_add_test(tests, without_states_nothing_is_said_of_the_end);
    tcase_add_loop_test(tests, without_states_no_report_reassures_or_counts_calls, 0, 2);
    tcase_add_test(tests, json_names_a_world_only_if_it_was_spawned);
    tcase_add_test(tests, one_lost_byte_among_many_ranks_is_drawn);
    tcase_add_test(tests, dot_quotes_what_graphviz_would_expand);
}
