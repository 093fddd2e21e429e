#include "base/text.h"
#include "cli/cli.h"
#include "diagnose/diagnose.h"
#include "model/job.h"
#include "render/text/text.h"

#include <limits.h>

enum { EXIT_ERROR_FOUND = 1, EXIT_NO_REPORT = 2, MOST_RECENT_RANKS = 1024 };

/* In the order of --format's words. */
static renderer *const RENDERERS[] = { render_text, render_json, render_html, render_dot };

static bool job_has_any(const struct job *job, const struct rankset *ranks)
{
    int largest = 0;
    for (size_t i = 0; i < job->worlds.count; i++)
        if (job->worlds.items[i]->size > largest)
            largest = job->worlds.items[i]->size;
    if (rankset_first(ranks) < largest)
        return true;
    say("job %s has no %s: its highest rank is %d", job->id, rankset_phrase(ranks).text,
        largest - 1);
    return false;
}

static struct render_options options_of(const struct flags *flags)
{
    struct render_options options = flags_render_options(flags);
    options.all = flags->options.all;
    options.all_frames = flags->options.all_frames;
    options.timeline = flags->options.timeline;
    options.profile = flags->options.profile;
    options.ranks = flags->ranks[OPTION_RANKS].count ? &flags->ranks[OPTION_RANKS] : NULL;
    options.recent = flags->ranks[OPTION_RECENT].count ? &flags->ranks[OPTION_RECENT] : NULL;
    return options;
}

static int report(const struct flags *flags)
{
    struct job *job = request_load(flags_load_request(flags));
    int status = EXIT_NO_REPORT;
    if (job && job_has_any(job, &flags->ranks[OPTION_RANKS]) &&
        job_has_any(job, &flags->ranks[OPTION_RECENT])) {
        struct findings findings = { 0 };
        struct render_options options = options_of(flags);
        struct strbuf text = { 0 };
        diagnose(job, &findings);
        RENDERERS[output_choose_format(flags, OPTION_FORMAT).format](job, &findings, &options,
                                                                     &text);
        if (output_write(flags, &text))
            status = findings_count(&findings, SEVERITY_ERROR) ? EXIT_ERROR_FOUND : EXIT_SUCCESS;
        strbuf_free(&text);
        findings_free(&findings);
    }
    job_destroy(job);
    return status;
}

static bool summarize_bundle(struct load_request request, struct arena *arena,
                             struct job_summary *summary)
{
    struct job *job = request_load(request);
    if (!job)
        return false;
    const struct world *world = job->worlds.items[0];
    *summary = (struct job_summary){
        .id = arena_strdup(arena, job->id),
        .program = arena_strdup(arena, world->program),
        .size = world->size,
        .has_spawned = job->worlds.count > 1,
    };
    JOB_FOR_EACH_RANK (rank, job)
        summary->started = summary->started ? summary->started : rank->started_ms / 1000;
    job_destroy(job);
    return true;
}

static int list_jobs(const struct flags *flags)
{
    struct arena arena = { 0 };
    struct job_summary bundled, *jobs = &bundled;
    struct load_request request = flags_load_request(flags);
    bool is_bundle = request_bundle(&request);
    if (is_bundle && !summarize_bundle(request, &arena, &bundled))
        return EXIT_NO_REPORT;
    size_t count = is_bundle ? 1 : load_list_jobs(&request, &arena, &jobs);
    struct table table = { .heading = "job\tstarted\tranks\tprogram", .numeric = 1 << 2 };
    for (size_t i = 0; i < count; i++) {
        char started[32] = "";
        struct tm calendar;
        if (localtime_r(&jobs[i].started, &calendar))
            strftime(started, sizeof started, "%Y-%m-%d %H:%M:%S", &calendar);
        table_row(&table, "%s\t%s\t%d\t%s%s", jobs[i].id, started, jobs[i].size, jobs[i].program,
                  jobs[i].has_spawned ? " (and spawned worlds)" : "");
    }
    struct render_options options = options_of(flags);
    options.width = INT_MAX; /* a job to a line, for grep */
    struct strbuf text = { 0 };
    page_table(&(struct page){ &text, &options }, 0, &table);
    if (count == 0)
        say("no job has logs in %s", request.paths[0]);
    bool listed = count > 0 && output_write(flags, &text);
    strbuf_free(&text);
    table_free(&table);
    arena_free(&arena);
    return listed ? EXIT_SUCCESS : EXIT_NO_REPORT;
}

static int merge(const struct flags *flags)
{
    if (flags->ranks[OPTION_RECENT].count <= MOST_RECENT_RANKS)
        return flags->options.list ? list_jobs(flags) : report(flags);
    say("--recent takes at most %d ranks", MOST_RECENT_RANKS);
    return EXIT_USAGE;
}

const struct command merge_command = {
    "merge",
    "print the report of a running or ended job",
    "Usage: mpiwhy merge [OPTION...] [DIR|FILE...]\n"
    "Says why the newest job in the logs hung, died or lost data. The job may still be running.\n"
    "Give log directories, a job's folder, single files or a bundle. The default is where jobs\n"
    "log: $MPIWHY_DIR, the site's directory, or mpiwhy-logs.\n",
    "Exit status: 0 with no error found, 1 with one, 2 if there is no report.\n"
    "Example: mpiwhy merge -o report.html /scratch/node*/mpiwhy-logs\n",
    FOR_MERGE,
    OPERANDS_PATHS,
    .run = merge,
};
