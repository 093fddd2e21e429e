#include "render/activity.h"

#include "base/human.h"
#include "base/map.h"
#include "model/describe.h"
#include "model/events.h"
#include "render/choice.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_VARIANTS = 4 };

/* Threads in one state at one place. They are split further by what they wait for, unless that
 * would leave more than a few variants. */
struct spot {
    size_t threads;
    size_t variant_count[PEER_NAMINGS];
    uint64_t variants[PEER_NAMINGS][MOST_VARIANTS];
};

struct sighting {
    const struct rank *rank;
    const struct rank_thread *thread; /* or NULL */
    struct spot *spot;
    uint64_t waits[PEER_NAMINGS];
};

struct builder {
    struct activities *activities;
    ARRAY(struct sighting) sightings;
    struct map spots, index;
    struct arena arena;
};

static const struct place *place_by_stack(const struct rank *rank, const struct rank_thread *thread)
{
    if (thread && thread->tid == (uint32_t)rank->end->tid && rank_end_stack(rank))
        return stack_user_place(rank_end_stack(rank));
    for (size_t i = 0; i < rank->stack_count; i++)
        if (thread ? rank->stacks[i].tid == thread->tid : rank->stacks[i].flags & STATE_STACK_MAIN)
            return stack_user_place(rank->stacks[i].stack);
    return NULL;
}

static struct activity observe(const struct rank *rank, const struct rank_thread *thread)
{
    struct activity seen = { .first = rank, .state = thread_status(rank, thread) };
    if (seen.state > STATUS_INSIDE)
        return seen;
    const struct place *called_from = NULL, *by_stack = place_by_stack(rank, thread);
    if (thread) {
        const struct state_call *call = thread_call(thread);
        seen.other_thread = thread->slot != 0;
        seen.call = call->call;
        called_from = rank_call_place(rank, call);
    }
    if (seen.state != STATUS_OUTSIDE) {
        bool has_line = called_from && called_from->line;
        seen.place =
            has_line || !by_stack || (called_from && !by_stack->line) ? called_from : by_stack;
    } else {
        seen.place = by_stack ? by_stack : called_from;
        seen.place_is_last_call = !by_stack;
    }
    return seen;
}

static uint64_t spot_key(const struct activity *seen)
{
    const struct rank *rank = seen->first;
    /* It is luck which ranks of a job that is being ended get to record the signal. */
    bool from_outside = rank->end->how == STATE_END_SIGNAL;
    bool call_is_shown = seen->state != STATUS_OUTSIDE || seen->place_is_last_call;
    const uint64_t parts[] = {
        (uintptr_t)rank->world,
        seen->state,
        seen->state == STATUS_UNKNOWN && rank->has_log,
        seen->other_thread,
        call_is_shown ? seen->call : 0,
        (uintptr_t)place_source(seen->place),
        rank->life == RANK_ALIVE,
        from_outside ? STATE_END_NONE : rank->end->how,
        (uint64_t)rank->end->code,
        (uint64_t)rank->end->fault.signal,
        rank->watch->flags & STATE_WATCH_HAS_STEP,
    };
    return hash_text(hash_bytes(0, parts, sizeof parts), rank->watch->phase);
}

static void count_variant(struct spot *spot, enum peer_naming naming, uint64_t key)
{
    size_t *count = &spot->variant_count[naming];
    if (*count > MOST_VARIANTS)
        return;
    for (size_t i = 0; i < *count; i++)
        if (spot->variants[naming][i] == key)
            return;
    if (*count < MOST_VARIANTS)
        spot->variants[naming][*count] = key;
    ++*count;
}

static struct awaited awaited_in(const struct activity *seen, const struct rank_thread *thread)
{
    return status_is_waiting(seen->state) ? awaited_by(seen->first, thread) : (struct awaited){ 0 };
}

static void sight(struct builder *builder, const struct rank *rank,
                  const struct rank_thread *thread)
{
    struct activity seen = observe(rank, thread);
    struct spot *spot = map_record(&builder->spots, spot_key(&seen), &builder->arena, sizeof *spot);
    struct sighting sighting = { rank, thread, spot, { 0 } };
    struct awaited awaited = awaited_in(&seen, thread);
    spot->threads++;
    for (int naming = 0; naming < PEER_NAMINGS; naming++) {
        sighting.waits[naming] = awaited_key(&awaited, naming);
        count_variant(spot, naming, sighting.waits[naming]);
    }
    ARRAY_PUSH(&builder->sightings, sighting);
}

static enum peer_naming best_naming(const struct spot *spot)
{
    bool shorter = spot->variant_count[PEERS_BY_DISTANCE] < spot->variant_count[PEERS_BY_NUMBER];
    return spot->threads >= MOST_VARIANTS && shorter ? PEERS_BY_DISTANCE : PEERS_BY_NUMBER;
}

static struct activity begin_activity(const struct sighting *sighting)
{
    struct activity activity = observe(sighting->rank, sighting->thread);
    activity.first_seen = sighting;
    activity.least_idle = INFINITY;
    activity.least_step = activity.most_step = sighting->rank->watch->step;
    return activity;
}

static void describe_waits(struct activity *activity)
{
    const struct sighting *first = activity->first_seen;
    struct awaited awaited = awaited_in(activity, first->thread);
    enum peer_naming naming = best_naming(first->spot);
    struct strbuf waits = { 0 };
    if (first->spot->variant_count[naming] > MOST_VARIANTS && awaited.count > 0)
        strbuf_printf(&waits, "their waits differ: rank %d is ", first->rank->number);
    if (activity->ranks.count == 1)
        naming = PEERS_BY_NUMBER;
    if (naming == PEERS_BY_DISTANCE && awaited.count > 0)
        strbuf_add(&waits, "each ");
    awaited_format(&awaited, naming, &waits);
    activity->waits = strbuf_finish(&waits, first->rank->world->job->words);
}

static void fold(struct builder *builder, const struct sighting *sighting)
{
    struct activities *activities = builder->activities;
    enum peer_naming naming = best_naming(sighting->spot);
    bool split = sighting->spot->variant_count[naming] <= MOST_VARIANTS;
    uint64_t key = hash_mix((uintptr_t)sighting->spot, split ? sighting->waits[naming] : 0);
    size_t index = map_number(&builder->index, key);
    if (index == activities->list.count)
        ARRAY_PUSH(&activities->list, begin_activity(sighting));

    struct activity *activity = &activities->list.items[index];
    double idle = activity->state <= STATUS_INSIDE ? rank_idle_seconds(sighting->rank) : 0;
    int64_t step = sighting->rank->watch->step;
    rankset_add(&activity->ranks, sighting->rank->number);
    if (sighting->rank->end->how == STATE_END_SIGNAL) {
        int signal = sighting->rank->end->request.signal;
        activity->signal = activity->signalled++ == 0 || activity->signal == signal ? signal : 0;
    }
    activity->least_idle = fmin(activity->least_idle, idle);
    activity->most_idle = fmax(activity->most_idle, idle);
    activity->least_step = step < activity->least_step ? step : activity->least_step;
    activity->most_step = step > activity->most_step ? step : activity->most_step;
}

void activities_build(struct activities *activities, const struct job *job,
                      const struct rankset *only)
{
    *activities = (struct activities){ 0 };
    struct builder builder = { .activities = activities };
    JOB_FOR_EACH_RANK_IN (rank, job, only) {
        sight(&builder, rank, rank->thread_count ? &rank->threads[0] : NULL);
        for (size_t i = 1; i < rank->thread_count; i++)
            if (status_is_waiting(thread_status(rank, &rank->threads[i])))
                sight(&builder, rank, &rank->threads[i]);
    }
    for (size_t i = 0; i < builder.sightings.count; i++)
        fold(&builder, &builder.sightings.items[i]);
    for (size_t i = 0; i < activities->list.count; i++)
        describe_waits(&activities->list.items[i]);
    ARRAY_FREE(&builder.sightings);
    map_free(&builder.spots);
    map_free(&builder.index);
    arena_free(&builder.arena);
}

void activities_free(struct activities *activities)
{
    for (size_t i = 0; i < activities->list.count; i++)
        rankset_free(&activities->list.items[i].ranks);
    ARRAY_FREE(&activities->list);
}

bool activity_is_blamed(const struct activity *activity, const struct finding *cause)
{
    return choice_is_blamed(cause, activity->first->world->index, &activity->ranks);
}

void activities_choose(struct activities *activities, const struct finding *cause, size_t limit)
{
    size_t count = activities->list.count;
    struct choice *choices = xcalloc(count, sizeof *choices);
    for (size_t i = 0; i < count; i++) {
        struct activity *activity = &activities->list.items[i];
        choices[i] = (struct choice){ &activity->shown, activity->ranks.count,
                                      activity_is_blamed(activity, cause), i };
    }
    choice_make(choices, count, limit);
    free(choices);
}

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
