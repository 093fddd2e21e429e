#include "base/clock.h"
#include "base/human.h"
#include "cli/cli.h"
#include "diagnose/diagnose.h"
#include "launch/pace.h"
#include "model/job.h"
#include "render/render.h"

#include <poll.h>

enum { EXIT_NO_JOB = 2, RATE_SPAN_MS = 400, STALE_SECONDS = 3 };

struct top {
    const struct flags *flags;
    bool once;
    struct watcher *watcher;
    struct pace pace;
    struct live live;
    struct job *job; /* NULL until there is one; `error` then says why */
    struct findings findings;
    bool whole; /* `job` is not a sample, and has been diagnosed */
    double loaded_at;
    struct strbuf error;
};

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
    struct render_options options = flags_render_options(top->flags);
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
            due = clock_seconds() + top->flags->options.interval_ms / 1000.0;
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

static int show(const struct flags *flags)
{
    struct options defaults;
    options_init(&defaults);
    struct load_request request = flags_load_request(flags);
    struct top top = { flags, .watcher = watcher_create(&request),
                       .pace = { .timeout = defaults.timeout_ms / 1000.0 } };
    int status = !flags->options.once && screen_open() ? follow(&top) : print_once(&top);
    forget_job(&top);
    watcher_destroy(top.watcher);
    live_free(&top.live);
    strbuf_free(&top.error);
    return status;
}

const struct command top_command = {
    "top",
    "show what a running job is doing, live",
    "Usage: mpiwhy top [OPTION...] [DIR...]\n"
    "Shows what each group of ranks is doing, for how long, its calls per second and the "
    "verdict.\n",
    "Press q to leave. Off a terminal, it prints once.\n",
    FOR_TOP,
    OPERANDS_PATHS,
    .run = show,
};
