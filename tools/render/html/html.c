#include "render/html/html.h"

#include "render/render.h"
#include "render/sections.h"

enum {
    ACTIVITY_ROWS = 40,
    EVENT_ROWS = 40,
    TIMELINE_ROWS = 2000,
    PROFILE_ROWS = 15,
    PROBLEM_ROWS = 20
};

static void write_head(struct strbuf *out, const struct job *job, const struct overview *overview)
{
    markup_start(out, job_words(job, "job %s", job->id));
    markup(out, "<header><h1>%s</h1><p class=aside>", overview->headline);
    struct tm calendar;
    char started[64];
    if (overview->started && gmtime_r(&overview->started, &calendar) &&
        strftime(started, sizeof started, "%Y-%m-%d %H:%M:%S UTC", &calendar))
        markup(out, "started %s · ", started);
    if (job->worlds.items[0]->program[0])
        markup(out, "%s · ", job->worlds.items[0]->program);
    markup(out, "mpiwhy %s</p></header>\n", MPIWHY_VERSION);
}

static void write_ranks(struct strbuf *out, const struct job *job, const struct finding *cause,
                        const struct render_options *options)
{
    struct activities activities;
    activities_build(&activities, job, options->ranks);
    struct table table = { 0 };
    section_activities(&table, &activities, cause, ACTIVITY_ROWS);
    markup_titled_table(out, "ranks", "What the ranks are doing", &table);
    html_hosts(out, job, &activities, cause);
    html_stacks(out, job, options->ranks, cause);
    html_last_calls(out, job, &activities, cause, options->recent);
    activities_free(&activities);
}

static void write_events(struct strbuf *out, const struct job *job,
                         const struct render_options *options)
{
    struct timeline timeline;
    timeline_build(&timeline, job, options->ranks, options->timeline);
    struct table table = { 0 };
    section_events(&table, &timeline, options->timeline ? TIMELINE_ROWS : EVENT_ROWS);
    markup_titled_table(out, "events", "Events", &table);
    timeline_free(&timeline);
}

static void write_profile(struct strbuf *out, const struct job *job, const struct rankset *only)
{
    struct profile profile;
    profile_build(&profile, job, NULL, only);
    markup_section(out, "profile", "Where the time went",
                   section_profile_total(job->words, &profile));
    for (int view = 0; view < PROFILE_VIEWS; view++) {
        struct table table;
        section_profile(&table, view, &profile, job, only, PROFILE_ROWS);
        markup_table(out, &table);
    }
    markup(out, "</section>\n");
    profile_free(&profile);
}

void render_html(const struct job *job, const struct findings *findings,
                 const struct render_options *options, struct strbuf *out)
{
    struct overview overview = overview_of(job, findings, options);
    write_head(out, job, &overview);
    html_findings(out, findings, overview.started);
    html_graph(out, &findings->waits);
    write_ranks(out, job, overview.cause, options);
    write_events(out, job, options);
    write_profile(out, job, options->ranks);

    struct table problems = { 0 };
    section_problems(&problems, job, PROBLEM_ROWS);
    markup_titled_table(out, "problems", "Trouble with the logs", &problems);
    if (findings->io_checks)
        markup(out, "<footer><p class=aside>%s</p></footer>\n", findings->io_checks);
    markup(out, "</html>\n");
}
