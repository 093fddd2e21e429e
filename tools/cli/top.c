#include "base/clock.h"
#include "base/human.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/screen.h"
#include "diagnose/diagnose.h"
#include "launch/pace.h"
#include "launch/say.h"
#include "model/job.h"
#include "options/options.h"
#include "options/value.h"
#include "render/live.h"

#include <poll.h>

enum {
    EXIT_NO_JOB = 2,
    USUAL_INTERVAL_MS = 1000,
    SHORTEST_INTERVAL_MS = 100,
    RATE_SPAN_MS = 400,
    STALE_SECONDS = 3
};

static const char HELP[] =
    "Usage: mpiwhy top [OPTION...] [DIR...]\n"
    "Shows what each group of ranks is doing, for how long, its calls per second and the verdict.\n"
    "Press q to leave. Off a terminal, it prints once.\n\n"
    "  -j, --job=ID             this job, not the newest\n"
    "  -d, --interval=DURATION  between updates (1s)\n"
    "  -1, --once               print once, also on a terminal\n"
    "      --color=WHEN         auto, always or never\n";

struct top {
    struct load_request request;
    uint32_t interval_ms;
    enum colour_choice colour;
    bool once, help;

    struct watcher *watcher;
    struct pace pace;
    struct live live;
    struct job *job; /* NULL until there is one; `error` then says why */
    struct findings findings;
    bool whole; /* `job` is not a sample, and has been diagnosed */
    double loaded_at;
    struct strbuf error;
};

static bool parse_interval(const char *text, uint32_t *milliseconds)
{
    if (duration_parse(text, milliseconds) && *milliseconds >= SHORTEST_INTERVAL_MS)
        return true;
    say("--interval takes a duration of at least 0.1s, such as 2s or 1m, not '%s'", text);
    return false;
}

static bool parse_arguments(struct top *top, int argc, char **argv)
{
    static const struct option options[] = {
        { "job", required_argument, NULL, 'j' },
        { "interval", required_argument, NULL, 'd' },
        { "once", no_argument, NULL, '1' },
        { "color", optional_argument, NULL, 'c' },
        { "colour", optional_argument, NULL, 'c' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    for (int letter; (letter = reading_next_option(argc, argv, "j:d:1h", options)) != -1;) {
        if (letter == '?' || (letter == 'd' && !parse_interval(optarg, &top->interval_ms)) ||
            (letter == 'c' && !reading_parse_colour(optarg, &top->colour)))
            return false;
        if (letter == 'j')
            top->request.job = optarg;
        top->once |= letter == '1';
        top->help |= letter == 'h';
    }
    reading_take_paths(&top->request, argc, argv);
    return true;
}

static void forget_job(struct top *top)
{
    findings_free(&top->findings);
    job_destroy(top->job);
    top->job = NULL;
}

static void load(struct top *top, bool whole)
{
    forget_job(top);
    strbuf_truncate(&top->error, 0);
    top->whole = whole;
    top->job = whole ? watcher_load(top->watcher, JOB_FOLLOWED, &top->error)
                     : watcher_load_sample(top->watcher, &top->error);
    top->loaded_at = clock_seconds();
    if (top->job && whole)
        diagnose(top->job, &top->findings);
}

/* `pace` looks out for stalls. A job that is over, or is looked at just once, need not wait for it.
 */
static bool is_worth_reading_now(struct top *top, const struct watcher_sample *sample)
{
    bool over = sample->ended > 0 && sample->alive == 0;
    if (!(over || (top->once && sample->quiet > 0)) || clock_seconds() < top->pace.not_before)
        return false;
    top->pace.not_before = clock_seconds() + (double)sample->size / PACE_RANKS_PER_SECOND;
    return true;
}

/* A large job is read whole only when its sample has stalled or ended. That picture then stays
 * until it is read again, or moves. */
static void refresh(struct top *top)
{
    struct watcher_sample sample = watcher_sample(top->watcher);
    bool small = sample.size <= WATCHER_SAMPLE_RANKS;
    bool moving = sample.progressed > 0 && sample.ended < sample.sampled;
    if (small || pace_wants_load(&top->pace, &sample, clock_seconds()))
        load(top, true);
    else if (moving || !top->job)
        load(top, false);
    else if (!top->whole)
        load(top, is_worth_reading_now(top, &sample));
}

static char *compose(struct top *top, int height)
{
    struct render_options options = reading_options_for(stdout, top->colour);
    struct strbuf text = { 0 };
    if (top->job)
        live_render(&top->live, top->job, top->whole ? &top->findings : NULL, &options, height,
                    &text);
    else
        strbuf_printf(&text, "mpiwhy: waiting for a job: %s\n", strbuf_text(&top->error));
    return strbuf_take(&text);
}

/* A rate takes two readings. */
static int print_once(struct top *top)
{
    top->once = true;
    refresh(top);
    if (top->job && (top->job->running || !top->whole)) {
        free(compose(top, 0));
        poll(NULL, 0, RATE_SPAN_MS);
        refresh(top);
    }
    if (!top->job) {
        say("%s", strbuf_text(&top->error));
        return EXIT_NO_JOB;
    }
    char *text = compose(top, 0);
    fputs(text, stdout);
    free(text);
    return EXIT_SUCCESS;
}

static int follow(struct top *top)
{
    double due = 0;
    for (enum screen_event event = SCREEN_TIME_UP; event != SCREEN_QUIT;) {
        if (event == SCREEN_TIME_UP) {
            refresh(top);
            due = clock_seconds() + top->interval_ms / 1000.0;
        }
        char *text = compose(top, screen_height() > 1 ? screen_height() - 1 : 1);
        double age = clock_seconds() - top->loaded_at;
        char *footer = age < STALE_SECONDS
                           ? xstrdup("q: quit")
                           : xasprintf("q: quit    (as read %s ago)", human_duration(age).text);
        screen_draw(text, footer);
        free(footer);
        free(text);
        event = screen_wait(due - clock_seconds());
    }
    screen_close();
    return EXIT_SUCCESS;
}

int command_top(int argc, char **argv)
{
    struct top top = { .interval_ms = USUAL_INTERVAL_MS,
                       .pace = { .timeout = OPTIONS_DEFAULT_TIMEOUT_MS / 1000.0 } };
    if (!parse_arguments(&top, argc, argv))
        return EXIT_USAGE;
    if (top.help) {
        fputs(HELP, stdout);
        return EXIT_SUCCESS;
    }
    top.watcher = watcher_create(&top.request);
    int status = !top.once && screen_open() ? follow(&top) : print_once(&top);
    forget_job(&top);
    watcher_destroy(top.watcher);
    live_free(&top.live);
    strbuf_free(&top.error);
    return status;
}
