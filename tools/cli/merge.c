#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "diagnose/diagnose.h"
#include "launch/say.h"
#include "model/job.h"
#include "options/value.h"
#include "render/page.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_ERROR_FOUND = 1, EXIT_NO_REPORT = 2, MOST_RECENT_RANKS = 1024 };

static const char HELP[] =
    "Usage: mpiwhy merge [OPTION...] [DIR|FILE...]\n"
    "Says why the newest job in the logs hung, died or lost data. The job may still be running.\n"
    "Give log directories, a job's folder or single files (default $MPIWHY_DIR, or "
    "mpiwhy-logs).\n\n"
    "  -f, --format=FORMAT  text, json, html (one file for a ticket) or dot (for Graphviz)\n"
    "  -o, --output=FILE    write there; its suffix chooses the format if none is given\n"
    "  -j, --job=ID         this job, not the newest\n"
    "  -l, --list           list the jobs\n"
    "  -r, --ranks=LIST     show only these ranks, as in 0-3,7; findings are always shown\n"
    "      --recent=LIST    these ranks' recent calls\n"
    "      --timeline       every event of every log, in time order\n"
    "      --profile        the time in MPI by call, call site, rank and host\n"
    "      --all-frames     also the stack frames inside MPI and libc, and all threads\n"
    "  -a, --all            leave out no finding, group of ranks or stack\n"
    "      --color=WHEN     auto, always or never\n\n"
    "Exit status: 0 with no error found, 1 with one, 2 if there is no report.\n"
    "Example: mpiwhy merge -o report.html /scratch/node*/mpiwhy-logs\n";

static const char *const FORMAT_NAMES[] = { "text", "json", "html", "dot", NULL };
static renderer *const RENDERERS[] = { render_text, render_json, render_html, render_dot };

struct merge {
    struct load_request request;
    int format; /* -1 until it is chosen */
    const char *output;
    enum colour_choice colour;
    bool list, help, all, all_frames, timeline, profile;
    struct rankset ranks, recent;
};

static bool parse_ranks(const char *option, const char *text, struct rankset *ranks)
{
    if (rankset_parse(ranks, text) && ranks->count > 0)
        return true;
    say("%s takes ranks such as 3 or 0-3,7, not '%s'", option, text);
    return false;
}

static bool take_option(struct merge *merge, int letter)
{
    switch (letter) {
    case 'f':
        merge->format = word_parse(optarg, FORMAT_NAMES);
        if (merge->format < 0)
            say("--format takes text, json, html or dot, not '%s'", optarg);
        return merge->format >= 0;
    case 'o':
        merge->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        return true;
    case 'j':
        merge->request.job = optarg;
        return true;
    case 'r':
        return parse_ranks("--ranks", optarg, &merge->ranks);
    case 'R':
        return parse_ranks("--recent", optarg, &merge->recent);
    case 'c':
        return reading_parse_colour(optarg, &merge->colour);
    default:
        merge->list |= letter == 'l';
        merge->help |= letter == 'h';
        merge->all |= letter == 'a';
        merge->all_frames |= letter == 'F';
        merge->timeline |= letter == 'T';
        merge->profile |= letter == 'P';
        return letter != '?';
    }
}

static int format_of(const char *path)
{
    const char *dot = path ? strrchr(text_basename(path), '.') : NULL;
    int format = dot ? word_parse(dot + 1, FORMAT_NAMES) : 0;
    return format < 0 ? 0 : format;
}

static bool parse_arguments(struct merge *merge, int argc, char **argv)
{
    static const struct option options[] = {
        { "format", required_argument, NULL, 'f' }, { "output", required_argument, NULL, 'o' },
        { "job", required_argument, NULL, 'j' },    { "ranks", required_argument, NULL, 'r' },
        { "recent", required_argument, NULL, 'R' }, { "color", optional_argument, NULL, 'c' },
        { "colour", optional_argument, NULL, 'c' }, { "list", no_argument, NULL, 'l' },
        { "timeline", no_argument, NULL, 'T' },     { "profile", no_argument, NULL, 'P' },
        { "all-frames", no_argument, NULL, 'F' },   { "all", no_argument, NULL, 'a' },
        { "help", no_argument, NULL, 'h' },         { 0 },
    };
    for (int letter; (letter = reading_next_option(argc, argv, "f:o:j:r:lah", options)) != -1;)
        if (!take_option(merge, letter))
            return false;
    if (merge->recent.count > MOST_RECENT_RANKS) {
        say("--recent takes at most %d ranks", MOST_RECENT_RANKS);
        return false;
    }
    if (merge->format < 0)
        merge->format = format_of(merge->output);
    reading_take_paths(&merge->request, argc, argv);
    return true;
}

struct progress {
    double started;
    bool shown;
};

static void show_progress(size_t done, size_t total, void *context)
{
    struct progress *progress = context;
    if (done < total && clock_seconds() - progress->started > 1) {
        fprintf(stderr, "\rmpiwhy: reading the logs, %zu%%\033[K", 100 * done / total);
        progress->shown = true;
    } else if (progress->shown) {
        fputs("\r\033[K", stderr);
        progress->shown = false;
    }
}

static struct job *load(const struct merge *merge)
{
    struct progress progress = { .started = clock_seconds() };
    struct load_request request = merge->request;
    request.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    request.context = &progress;
    struct strbuf error = { 0 };
    struct job *job = load_job(&request, &error);
    show_progress(0, 0, &progress);
    if (!job)
        say("%s", strbuf_text(&error));
    strbuf_free(&error);
    return job;
}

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

static bool write_out(const struct merge *merge, const struct strbuf *text)
{
    FILE *stream = merge->output ? fopen(merge->output, "we") : stdout;
    bool written = stream && fputs(strbuf_text(text), stream) >= 0 && fflush(stream) == 0;
    if (stream && merge->output && fclose(stream) != 0)
        written = false;
    if (!written)
        say("cannot write %s: %s", merge->output ? merge->output : "the report", strerror(errno));
    return written;
}

static struct render_options options_of(const struct merge *merge)
{
    struct render_options options = reading_options_for(stdout, merge->colour);
    if (merge->output) {
        options.colour = merge->colour == COLOUR_ALWAYS;
        options.width = 0;
    }
    options.all = merge->all;
    options.all_frames = merge->all_frames;
    options.timeline = merge->timeline;
    options.profile = merge->profile;
    options.ranks = merge->ranks.count ? &merge->ranks : NULL;
    options.recent = merge->recent.count ? &merge->recent : NULL;
    return options;
}

static int report(const struct merge *merge)
{
    struct job *job = load(merge);
    int status = EXIT_NO_REPORT;
    if (job && job_has_any(job, &merge->ranks) && job_has_any(job, &merge->recent)) {
        struct findings findings = { 0 };
        struct render_options options = options_of(merge);
        struct strbuf text = { 0 };
        diagnose(job, &findings);
        RENDERERS[merge->format](job, &findings, &options, &text);
        if (write_out(merge, &text))
            status = findings_count(&findings, SEVERITY_ERROR) ? EXIT_ERROR_FOUND : EXIT_SUCCESS;
        strbuf_free(&text);
        findings_free(&findings);
    }
    job_destroy(job);
    return status;
}

static int list_jobs(const struct merge *merge)
{
    struct arena arena = { 0 };
    struct job_summary *jobs;
    size_t count = load_list_jobs(&merge->request, &arena, &jobs);
    struct table table = { .heading = "job\tstarted\tranks\tprogram", .numeric = 1 << 2 };
    for (size_t i = 0; i < count; i++) {
        char started[32] = "";
        struct tm calendar;
        if (localtime_r(&jobs[i].started, &calendar))
            strftime(started, sizeof started, "%Y-%m-%d %H:%M:%S", &calendar);
        table_row(&table, "%s\t%s\t%d\t%s%s", jobs[i].id, started, jobs[i].size, jobs[i].program,
                  jobs[i].spawned_worlds ? " (and spawned worlds)" : "");
    }
    struct render_options options = options_of(merge);
    options.width = INT_MAX; /* a job to a line, for grep */
    struct strbuf text = { 0 };
    page_table(&(struct page){ &text, &options }, 0, &table);
    if (count == 0)
        say("no job has logs in %s", merge->request.paths[0]);
    bool listed = count > 0 && write_out(merge, &text);
    strbuf_free(&text);
    table_free(&table);
    arena_free(&arena);
    return listed ? EXIT_SUCCESS : EXIT_NO_REPORT;
}

int command_merge(int argc, char **argv)
{
    struct merge merge = { .format = -1 };
    int status = EXIT_SUCCESS;
    if (!parse_arguments(&merge, argc, argv))
        status = EXIT_USAGE;
    else if (merge.help)
        fputs(HELP, stdout);
    else
        status = merge.list ? list_jobs(&merge) : report(&merge);
    rankset_free(&merge.ranks);
    rankset_free(&merge.recent);
    return status;
}
