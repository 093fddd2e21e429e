#include "render/sections.h"

#include "base/human.h"
#include "base/text.h"
#include "model/describe.h"
#include "model/events.h"

#include <string.h>

enum { MOST_FIELDS = 3 }; /* that are shown of an event, unless the whole timeline is asked for */

static bool is_detail(const struct job_event *event)
{
    enum event_class class = event_class(event->kind);
    return class == CLASS_FACT || class == CLASS_DETAIL || class == CLASS_MINOR;
}

static void format_wait(const struct job_event *event, const char *words, enum field duration,
                        struct strbuf *out)
{
    const char *state = job_event_text(event, FIELD_state),
               *call = job_event_text(event, FIELD_call);
    strbuf_printf(out, "%s %s", words,
                  human_duration((double)job_event_int(event, duration, 0) / 1000).text);
    if (state && strcmp(state, "outside") == 0)
        strbuf_add(out, call ? " outside MPI, after" : " outside MPI");
    else if (call)
        strbuf_add(out, state && strcmp(state, "polling") == 0 ? ", polling with" : " in");
    if (call)
        strbuf_printf(out, " %s%s", call, place_at(event_place(event)));
}

static void format_fields(const struct job_event *event, struct strbuf *out)
{
    strbuf_add(out, event->name);
    strbuf_add(out, place_at(event_place(event)));
    const char *separator = ": ";
    for (size_t i = 0; i < event->field_count; i++) {
        const struct event_field *field = &event->fields[i];
        if (!strcmp(field->key, field_name(FIELD_repeat)) ||
            !strcmp(field->key, field_name(FIELD_repeat_key)))
            continue;
        const char *quote = strchr(field->value, ' ') ? "\"" : "";
        strbuf_printf(out, "%s%s=%s%s%s", separator, field->key, quote, field->value, quote);
        separator = " ";
    }
}

static void format_outline(const struct job_event *event, struct strbuf *out)
{
    const char *call = job_event_text(event, FIELD_call), *file = job_event_text(event, FIELD_file);
    strbuf_add(out, event->name);
    if (file)
        strbuf_printf(out, " on %s", text_basename(file));
    if (call)
        strbuf_printf(out, " in %s", call);
    strbuf_add(out, place_at(event_place(event)));
}

const char *moment_words(const struct moment *moment)
{
    struct strbuf words = { 0 };
    const struct job_event *event = moment->event;
    const char *error = job_event_text(event, FIELD_text), *at = place_at(event_place(event));
    if (event->kind == EVENT_stall)
        format_wait(event, "no progress for", FIELD_waited_ms, &words);
    else if (event->kind == EVENT_still_stalled)
        format_wait(event, "still no progress after", FIELD_waited_ms, &words);
    else if (event->kind == EVENT_wait_ended)
        format_wait(event, "went on after", FIELD_waited_ms, &words);
    else if (event->kind == EVENT_suspended)
        format_wait(event, "continued after being stopped for", FIELD_ms, &words);
    else if (event->kind == EVENT_fault || event->kind == EVENT_signal)
        strbuf_printf(&words, "got %s%s",
                      describe_signal((int)job_event_int(event, FIELD_signal, 0)).text, at);
    else if (event->kind == EVENT_abort)
        strbuf_printf(&words, "called MPI_Abort with code %d%s",
                      (int)job_event_int(event, FIELD_code, 0), at);
    else if (event->kind == EVENT_exit)
        strbuf_printf(&words, "exited with status %d%s", (int)job_event_int(event, FIELD_status, 0),
                      at);
    else if (event->kind == EVENT_fatal_error && error)
        strbuf_printf(&words, "failed with \"%s\"%s", error, at);
    else if (event->kind == EVENT_finalized)
        strbuf_printf(&words, "returned from MPI_Finalize%s", at);
    else
        (moment->spelled_out ? format_fields : format_outline)(event, &words);
    if (moment->times > 1)
        strbuf_printf(&words, " (%s%s times)", moment->ranks.count > 1 ? "up to " : "",
                      human_count(moment->times).text);
    return strbuf_finish(&words, moment->rank->world->job->words);
}

static uint64_t moment_key(const struct rank *rank, const struct job_event *event)
{
    static const enum field telling[] = { FIELD_call,   FIELD_state,  FIELD_file,
                                          FIELD_signal, FIELD_status, FIELD_text };
    const struct place *place = event_place(event);
    uint64_t key = hash_mix((uintptr_t)rank->world, (uintptr_t)place_source(place));
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        key = hash_text(key, job_event_text(event, telling[i]));
    if (event->kind == EVENT_abort)
        key = hash_text(key, job_event_text(event, FIELD_code));
    return hash_text(key, event->name);
}

static bool same_fields(const struct job_event *a, const struct job_event *b)
{
    for (size_t i = 0; a->field_count == b->field_count && i < a->field_count; i++)
        if (strcmp(a->fields[i].value, b->fields[i].value) != 0)
            return false;
    return a->field_count == b->field_count;
}

/* With no map of `keys`, every event is a moment of its own. */
static void add_event(struct timeline *timeline, struct map *keys, const struct rank *rank,
                      const struct job_event *event, double seconds)
{
    size_t index = keys ? map_number(keys, moment_key(rank, event)) : timeline->moments.count;
    if (index == timeline->moments.count)
        ARRAY_PUSH(&timeline->moments,
                   (struct moment){ seconds, event, rank,
                                    .spelled_out = !keys || event->field_count <= MOST_FIELDS });
    struct moment *moment = &timeline->moments.items[index];
    uint64_t *times = &moment->times_on_rank;
    *times = event->repeats + (rankset_has(&moment->ranks, rank->number) ? *times : 0);
    if (*times > moment->times)
        moment->times = *times;
    moment->spelled_out = moment->spelled_out && same_fields(moment->event, event);
    rankset_add(&moment->ranks, rank->number);
    if (seconds < moment->seconds) {
        moment->seconds = seconds;
        moment->event = event;
        moment->rank = rank;
    }
}

static void find_first_ranks(struct map *first_on_host, const struct job *job)
{
    JOB_FOR_EACH_RANK (rank, job) {
        void **slot = map_slot(first_on_host, (uintptr_t)rank->host);
        const struct rank *first = *slot;
        if (rank->started_ms > 0 && (!first || rank->started_ms < first->started_ms))
            *slot = (void *)rank;
    }
}

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    if (a->seconds != b->seconds)
        return COMPARE(a->seconds, b->seconds);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->event, b->event);
}

void timeline_build(struct timeline *timeline, const struct job *job, const struct rankset *only,
                    bool whole)
{
    *timeline = (struct timeline){ 0 };
    struct map keys = { 0 }, first_on_host = { 0 };
    find_first_ranks(&first_on_host, job);
    JOB_FOR_EACH_RANK_IN (rank, job, only) {
        const struct rank *first = map_get(&first_on_host, (uintptr_t)rank->host);
        double start =
            rank->started_ms > 0 ? (double)(rank->started_ms - first->started_ms) / 1000 : 0;
        struct event_list list =
            whole ? rank_all_events(rank) : (struct event_list){ rank->events, rank->event_count };
        for (size_t i = 0; i < list.count; i++) {
            const struct job_event *event = &list.events[i];
            if (whole || !is_detail(event))
                add_event(timeline, whole ? NULL : &keys, rank, event,
                          start + (double)event->elapsed_ms / 1000);
        }
    }
    ARRAY_SORT(&timeline->moments, compare_moments);
    map_free(&keys);
    map_free(&first_on_host);
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->moments.count; i++)
        rankset_free(&timeline->moments.items[i].ranks);
    ARRAY_FREE(&timeline->moments);
}
