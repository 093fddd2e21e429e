#include "model/events.h"

const char *event_text(const struct job_event *event, enum field key)
{
    const char *text = job_event_text(event, key);
    return text ? text : "";
}

const struct place *event_place(const struct job_event *event)
{
    const struct place *place = stack_user_place(event->stack);
    return place ? place : place_user_place(event->site);
}

static const struct job_event *find_event(const struct job_event *events, size_t first,
                                          size_t count, enum event_kind kind)
{
    for (size_t i = first; i < count; i++)
        if (events[i].kind == kind)
            return &events[i];
    return NULL;
}

const struct job_event *rank_event(const struct rank *rank, enum event_kind kind,
                                   const struct job_event *after)
{
    if (!rank->world->job->has_event[kind])
        return NULL;
    size_t at = ((uintptr_t)after - (uintptr_t)rank->events) / sizeof *after;
    if (after && at < rank->event_count)
        return find_event(rank->events, at + 1, rank->event_count, kind);
    size_t first = after ? (size_t)(after - rank->facts) + 1 : 0;
    const struct job_event *fact = find_event(rank->facts, first, rank->fact_count, kind);
    return fact ? fact : find_event(rank->events, 0, rank->event_count, kind);
}

const struct job_event *rank_last_event(const struct rank *rank, enum event_kind kind)
{
    const struct job_event *last = NULL;
    RANK_FOR_EACH_EVENT (event, rank, kind) {
        last = event;
    }
    return last;
}

const char *rank_fact(const struct rank *rank, enum event_kind kind, enum field key)
{
    const struct job_event *event = rank_event(rank, kind, NULL);
    return event ? event_text(event, key) : "";
}

int64_t rank_fact_number(const struct rank *rank, enum event_kind kind, enum field key)
{
    return event_to_int(rank_fact(rank, kind, key), 0);
}

const struct stack *rank_end_stack(const struct rank *rank)
{
    static const enum event_kind events[] = {
        [STATE_END_FAULT] = EVENT_fault, [STATE_END_SIGNAL] = EVENT_signal,
        [STATE_END_ABORT] = EVENT_abort, [STATE_END_MPI_ERROR] = EVENT_fatal_error,
        [STATE_END_EXIT] = EVENT_exit,   [STATE_END_FINALIZED] = EVENT_exit,
    };
    uint32_t how = rank->end->how;
    enum event_kind kind = how < COUNT_OF(events) ? events[how] : EVENT_UNKNOWN;
    const struct job_event *event = kind ? rank_last_event(rank, kind) : NULL;
    return event ? event->stack : NULL;
}
