/* Finds the events of a rank's log, and reads their fields. */
#ifndef MPIWHY_MODEL_EVENTS_H
#define MPIWHY_MODEL_EVENTS_H

#include "model/job.h"

/* For a field that is absent these give NULL, "" and `fallback`. */
#define job_event_text event_get_text
const char *event_text(const struct job_event *event, enum field key);
#define job_event_int event_get_int

/* The place in the user's code that the event is about, or NULL. */
const struct place *event_place(const struct job_event *event);

/* The rank's first fact or event of this kind, or the next one after `after`; NULL if there is
 * none. */
const struct job_event *rank_event(const struct rank *rank, enum event_kind kind,
                                   const struct job_event *after);
const struct job_event *rank_last_event(const struct rank *rank, enum event_kind kind);

#define RANK_FOR_EACH_EVENT(event, rank, kind)                                                     \
    for (const struct job_event *(event) = rank_event(rank, kind, NULL); (event);                  \
         (event) = rank_event(rank, kind, event))

/* A field of the first event of this kind: "" or 0 if it is absent. */
const char *rank_fact(const struct rank *rank, enum event_kind kind, enum field key);
int64_t rank_fact_number(const struct rank *rank, enum event_kind kind, enum field key);

/* The stack of the thread that ended the rank; NULL if there is none. */
const struct stack *rank_end_stack(const struct rank *rank);

#endif
