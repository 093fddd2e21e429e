#include "render/text/text.h"

#include "render/sections.h"

#include <limits.h>
#include <stdint.h>

/* In lines, unless they count rows. */
enum {
    REPORT_ROOM = 58,
    FINDINGS_ROOM = 36,
    ACTIVITIES_ROOM = 12,
    EVENTS_ROOM = 9,
    PROBLEM_ROWS = 3,
    PROFILE_ROWS = 12,
    INDENT = 2,
};

struct report {
    struct page page;
    const struct job *job;
    const struct findings *findings;
    struct overview overview;
};

static void write_table(const struct page *page, const char *heading, struct table *table)
{
    if (table->rows.count > 0) {
        page_heading(page, heading);
        page_table(page, INDENT, table);
    }
}

/* Rows wrap, so the number that fits is found by trying. Returns true when the section stands. */
static bool table_fits(const struct page *page, const char *heading, struct table *table, int room)
{
    size_t start = page->out->length;
    int first_line = page_lines(page);
    write_table(page, heading, table);
    if (room == INT_MAX || page_lines(page) - first_line <= room)
        return true;
    strbuf_truncate(page->out, start);
    return false;
}

static size_t most_rows(int room)
{
    return room == INT_MAX ? SIZE_MAX : room > 0 ? (size_t)room : 0;
}

static void write_activities(const struct report *report, int room)
{
    struct activities activities;
    activities_build(&activities, report->job, report->page.options->ranks);
    for (size_t limit = most_rows(room); limit > 0; limit--) {
        struct table table = { 0 };
        section_activities(&table, &activities, report->overview.cause, limit);
        if (table_fits(&report->page, "ranks", &table, room))
            break;
    }
    activities_free(&activities);
}

static void write_events(const struct report *report, int room)
{
    const struct render_options *options = report->page.options;
    struct timeline timeline;
    timeline_build(&timeline, report->job, options->ranks, options->timeline);
    for (size_t limit = most_rows(room); limit > 0; limit--) {
        struct table table = { 0 };
        section_events(&table, &timeline, limit);
        if (table_fits(&report->page, "events", &table, room))
            break;
    }
    timeline_free(&timeline);
}

static void write_recent_calls(struct report *report)
{
    JOB_FOR_EACH_RANK_IN (rank, report->job, report->page.options->recent) {
        struct table table = { 0 };
        section_recent_calls(&table, rank);
        write_table(&report->page,
                    arena_printf(report->job->words, "recent calls of %s", words_rank(rank)),
                    &table);
    }
}

static void write_profile(struct report *report)
{
    const struct page *page = &report->page;
    struct profile profile;
    profile_build(&profile, report->job, NULL, page->options->ranks);
    page_heading(page, "profile");
    page_printf(page, STYLE_PLAIN, "%*s%s\n", INDENT, "",
                section_profile_total(report->job->words, &profile));
    if (profile.recorded && profile.seconds < 1)
        page_printf(page, STYLE_DIM, "%*sthe run was too short for its times to mean much\n",
                    INDENT, "");
    for (int view = 0; view < PROFILE_VIEWS; view++) {
        struct table table;
        section_profile(&table, view, &profile, report->job, page->options->ranks,
                        page->options->all ? SIZE_MAX : PROFILE_ROWS);
        if (table.rows.count > 0) {
            strbuf_add_char(page->out, '\n');
            page_table(page, INDENT, &table);
        }
    }
    profile_free(&profile);
}

static void write_problems(const struct report *report)
{
    struct table table = { 0 };
    section_problems(&table, report->job, report->page.options->all ? SIZE_MAX : PROBLEM_ROWS);
    write_table(&report->page, "trouble with the logs", &table);
}

static void write_footer(const struct report *report)
{
    const struct page *page = &report->page;
    const struct finding *cause = report->overview.cause;
    if (report->findings->io_checks) {
        strbuf_add_char(page->out, '\n');
        page_wrap(page, INDENT, report->findings->io_checks);
    }
    if (cause && !page->options->all)
        page_printf(page, STYLE_DIM, "%smore: mpiwhy merge --all; \"%s\" in man mpiwhy-findings\n",
                    report->findings->io_checks ? "" : "\n", finding_kind_name(cause->kind));
}

static int room_left(const struct report *report, int kept_back, int most)
{
    int room = REPORT_ROOM - kept_back - page_lines(&report->page);
    return report->page.options->all ? INT_MAX : room < most ? room : most;
}

static void write_details(struct report *report, bool state_wanted)
{
    const struct render_options *options = report->page.options;
    struct report ending = *report;
    struct strbuf last_lines = { 0 };
    ending.page.out = &last_lines;
    write_problems(&ending);
    write_footer(&ending);
    int kept_back = page_lines(&ending.page);

    text_findings(&report->page, report->findings, report->job, report->overview.started,
                  FINDINGS_ROOM);
    if (state_wanted) {
        write_activities(report, room_left(report, kept_back, ACTIVITIES_ROOM));
        text_stacks(&report->page, report->job, report->overview.cause,
                    room_left(report, kept_back + EVENTS_ROOM / 2, REPORT_ROOM));
    }
    if (state_wanted || options->timeline)
        write_events(report,
                     options->timeline ? INT_MAX : room_left(report, kept_back, EVENTS_ROOM));
    if (options->recent)
        write_recent_calls(report);
    if (options->profile || options->all)
        write_profile(report);
    strbuf_add(report->page.out, strbuf_text(&last_lines));
    strbuf_free(&last_lines);
}

/* A job that may be slow for a known reason says so. Its other notes are only counted. */
static void write_brief(struct report *report)
{
    const struct page *page = &report->page;
    struct profile profile;
    profile_build_totals(&profile, report->job, NULL, NULL);
    page_printf(page, STYLE_PLAIN, "%s\n", section_profile_total(report->job->words, &profile));
    profile_free(&profile);

    const struct finding *slow = findings_find(report->findings, KIND_IMBALANCE);
    slow = slow ? slow : findings_find(report->findings, KIND_LONG_WAIT);
    slow = slow ? slow : findings_find(report->findings, KIND_ENVIRONMENT);
    if (slow)
        text_finding_title(page, slow);
    size_t others = report->findings->list.count - (slow != NULL);
    if (others > 0) {
        page_resume_line(page);
        page_printf(page, STYLE_DIM, "  (%zu %snote%s: mpiwhy merge --all)\n", others,
                    slow ? "more " : "", human_plural(others));
    }
}

/* The ranks' places and stacks would add nothing to the headline. */
static bool is_uneventful(const struct overview *overview, const struct render_options *options)
{
    return !overview->cause && overview->unrecorded == 0 && options->launcher_status == 0 &&
           (overview->status == JOB_FINISHED ||
            (overview->status == JOB_RUNNING && overview->longest_wait < 1));
}

void render_text(const struct job *job, const struct findings *findings,
                 const struct render_options *options, struct strbuf *out)
{
    struct strbuf text = { 0 };
    struct report report = { .page = { &text, options }, .job = job, .findings = findings };
    report.overview = overview_of(job, findings, options);
    page_printf(&report.page, STYLE_PLAIN, "mpiwhy: %s\n", report.overview.headline);

    bool state_asked = options->all || options->all_frames || options->ranks;
    bool other_asked = options->timeline || options->profile || options->recent;
    if (!is_uneventful(&report.overview, options) || state_asked || other_asked) {
        write_details(&report, options->all || options->all_frames || !other_asked);
    } else if (!options->one_line) {
        write_brief(&report);
        write_problems(&report);
    }
    page_finish(&report.page, out);
}
