#include "render/activity.h"

#include "base/human.h"
#include "model/describe.h"
#include "render/words.h"

#include <inttypes.h>

static const char *outside_words(struct arena *arena, const struct activity *activity,
                                 const char *call_at)
{
    if (!activity->place_is_last_call)
        return arena_printf(arena, "outside MPI, in %s", words_place(arena, activity->place));
    return activity->call ? arena_printf(arena, "outside MPI, after %s", call_at) : "outside MPI";
}

const char *activity_words(struct arena *arena, const struct activity *activity)
{
    const char *call_at =
        arena_printf(arena, "%s%s%s%s", call_name(activity->call), activity->place ? " at " : "",
                     words_place_short(arena, activity->place),
                     activity->other_thread ? " (another thread)" : "");
    switch (activity->state) {
    case STATUS_INSIDE:
        return arena_printf(arena, "in %s", call_at);
    case STATUS_POLLING:
        return arena_printf(arena, "polling with %s", call_at);
    case STATUS_OUTSIDE:
        return outside_words(arena, activity, call_at);
    case STATUS_FINISHED:
        return "finished";
    default:
        return activity->first->has_log ? "no state, only a log" : "no log";
    }
}

const char *activity_idle_words(struct arena *arena, const struct activity *activity)
{
    double least = activity->least_idle, most = activity->most_idle;
    if (most < 1)
        return "";
    if (most - least < 1 || most - least < most / 10)
        return arena_strdup(arena, human_duration(most).text);
    return arena_printf(arena, "%s to %s", human_duration(least).text, human_duration(most).text);
}

static const char *phase_words(struct arena *arena, const struct activity *activity)
{
    const struct state_watch *watch = activity->first->watch;
    struct strbuf words = { 0 };
    if (watch->phase[0])
        strbuf_printf(&words, "phase %s", watch->phase);
    if (watch->flags & STATE_WATCH_HAS_STEP) {
        bool several = activity->least_step != activity->most_step;
        strbuf_printf(&words, "%sstep%s %" PRId64, words.length ? ", " : "", several ? "s" : "",
                      activity->least_step);
        if (several)
            strbuf_printf(&words, " to %" PRId64, activity->most_step);
    }
    return strbuf_finish(&words, arena);
}

static const char *end_words(struct arena *arena, const struct activity *activity)
{
    const struct rank *rank = activity->first;
    const struct state_end *end = rank->end;
    struct strbuf words = { 0 };
    if (end->how == STATE_END_FAULT) {
        strbuf_add(&words, "crashed with ");
        describe_signal(end->fault.signal, &words);
    } else if (activity->signalled > 0) {
        if (activity->signalled < activity->ranks.count)
            strbuf_printf(&words, "%s of them ", human_count(activity->signalled).text);
        strbuf_add(&words, activity->signal ? "ended by " : "ended by signals");
        if (activity->signal)
            describe_signal(activity->signal, &words);
    } else if (end->how == STATE_END_ABORT) {
        strbuf_printf(&words, "aborted with code %d", end->code);
    } else if (end->how == STATE_END_MPI_ERROR) {
        strbuf_add(&words, "ended by an MPI error");
    } else if (end->how == STATE_END_EXIT || (end->how == STATE_END_FINALIZED && end->code)) {
        strbuf_printf(&words, "exited with status %d", end->code);
    } else if (rank->life == RANK_SILENT && rank->world->job->running &&
               activity->state != STATUS_FINISHED) {
        strbuf_add(&words, "no heartbeat");
    }
    return strbuf_finish(&words, arena);
}

static void add_clause(struct strbuf *clauses, const char *clause)
{
    if (*clause)
        strbuf_printf(clauses, "%s%s", clauses->length ? "; " : "", clause);
}

const char *activity_detail_words(struct arena *arena, const struct activity *activity)
{
    struct strbuf details = { 0 };
    add_clause(&details, activity->waits);
    add_clause(&details, phase_words(arena, activity));
    add_clause(&details, end_words(arena, activity));
    return strbuf_finish(&details, arena);
}
