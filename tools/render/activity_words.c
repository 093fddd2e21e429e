#include "render/activity.h"

#include "base/human.h"
#include "model/describe.h"
#include "render/words.h"

#include <inttypes.h>

const char *activity_words(const struct activity *activity)
{
    const struct job *job = activity->first->world->job;
    const char *call_at =
        job_words(job, "%s%s%s", call_name(activity->call), place_at(activity->place),
                  activity->other_thread ? " (another thread)" : "");
    switch (activity->state) {
    case STATUS_INSIDE:
        return job_words(job, "in %s", call_at);
    case STATUS_POLLING:
        return job_words(job, "polling with %s", call_at);
    case STATUS_OUTSIDE:
        if (!activity->place_is_last_call)
            return job_words(job, "outside MPI, in %s", words_place(activity->place));
        return activity->call ? job_words(job, "outside MPI, after %s", call_at) : "outside MPI";
    case STATUS_FINISHED:
        return "finished";
    default:
        return activity->first->has_log ? "no state, only a log" : "no log";
    }
}

const char *activity_idle_words(const struct activity *activity)
{
    const struct job *job = activity->first->world->job;
    double least = activity->least_idle, most = activity->most_idle;
    if (most < 1)
        return "";
    if (most - least < 1 || most - least < most / 10)
        return job_words(job, "%s", human_duration(most).text);
    return job_words(job, "%s to %s", human_duration(least).text, human_duration(most).text);
}

static struct strbuf *next(struct strbuf *words, const char *separator)
{
    strbuf_add(words, words->length ? separator : "");
    return words;
}

static void add_phase(const struct activity *activity, struct strbuf *words)
{
    const struct state_watch *watch = activity->first->watch;
    if (watch->phase[0])
        strbuf_printf(next(words, "; "), "phase %s", watch->phase);
    if (watch->flags & STATE_WATCH_HAS_STEP)
        strbuf_printf(next(words, watch->phase[0] ? ", " : "; "),
                      activity->least_step == activity->most_step ? "step %" PRId64
                                                                  : "steps %" PRId64 " to %" PRId64,
                      activity->least_step, activity->most_step);
}

static void add_end(const struct activity *activity, struct strbuf *words)
{
    const struct rank *rank = activity->first;
    const struct state_end *end = rank->end;
    if (end->how == STATE_END_FAULT) {
        strbuf_printf(next(words, "; "), "crashed with %s",
                      describe_signal(end->fault.signal).text);
    } else if (activity->signalled > 0) {
        next(words, "; ");
        if (activity->signalled < activity->ranks.count)
            strbuf_printf(words, "%s of them ", human_count(activity->signalled).text);
        strbuf_printf(words, "ended by %s",
                      activity->signal ? describe_signal(activity->signal).text : "signals");
    } else if (end->how == STATE_END_ABORT) {
        strbuf_printf(next(words, "; "), "aborted with code %d", end->code);
    } else if (end->how == STATE_END_MPI_ERROR) {
        strbuf_add(next(words, "; "), "ended by an MPI error");
    } else if (end->how == STATE_END_EXIT || (end->how == STATE_END_FINALIZED && end->code)) {
        strbuf_printf(next(words, "; "), "exited with status %d", end->code);
    } else if (rank->life == RANK_SILENT && rank->world->job->running &&
               activity->state != STATUS_FINISHED) {
        strbuf_add(next(words, "; "), "no heartbeat");
    }
}

const char *activity_detail_words(const struct activity *activity)
{
    struct strbuf words = { 0 };
    strbuf_add(&words, activity->waits);
    add_phase(activity, &words);
    add_end(activity, &words);
    return strbuf_finish(&words, activity->first->world->job->words);
}
