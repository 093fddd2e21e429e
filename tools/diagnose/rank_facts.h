/* Short ways to the facts in a rank's log. */
#ifndef MPIWHY_DIAGNOSE_RANK_FACTS_H
#define MPIWHY_DIAGNOSE_RANK_FACTS_H

#include "model/job.h"

/* The first rank of the job for NULL, or the one after `rank`; NULL after the last. */
const struct rank *job_next_rank(const struct job *job, const struct rank *rank);

#define JOB_FOR_EACH_RANK(each, job)                                                               \
    for (const struct rank *(each) = job_next_rank(job, NULL); (each);                             \
         (each) = job_next_rank(job, each))

#define RANK_FOR_EACH_EVENT(event, rank, kind)                                                     \
    for (const struct job_event *(event) = rank_event(rank, kind, NULL); (event);                  \
         (event) = rank_event(rank, kind, event))

/* NULL if there is none. */
const struct job_event *rank_last_event(const struct rank *rank, const char *kind);

/* A field of the first event of this kind: "" or 0 if it is absent. */
const char *rank_fact(const struct rank *rank, const char *kind, const char *key);
int64_t rank_fact_number(const struct rank *rank, const char *kind, const char *key);

/* "" if the field is absent. */
const char *event_text(const struct job_event *event, const char *key);

/* The place in the user's code that the event is about, or NULL. */
const struct place *event_place(const struct job_event *event);

/* Unlike !job->running, false for a job with buffered state that shows no sign either way. */
bool job_has_ended(const struct job *job);

bool rank_runs_r(const struct rank *rank);
bool rank_uses_open_mpi(const struct rank *rank);

/* It has entered MPI_Init, and has not left it. */
bool rank_is_starting(const struct rank *rank);

#endif
