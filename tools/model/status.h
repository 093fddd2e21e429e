/* What each rank is doing and waiting for, by its own records alone, and whether the job is
 * stalled. Diagnosis and every report take their answer from here. */
#ifndef MPIWHY_MODEL_STATUS_H
#define MPIWHY_MODEL_STATUS_H

#include "model/rank_facts.h"

/* How long a rank must have stayed in a call before a proof may use that. */
#define SETTLED_SECONDS 2.0

/* For the loader: fills in each rank's `status`, and what follows from them for the job. */
void status_judge(struct job *job);

static inline bool status_is_waiting(enum status status)
{
    return status == STATUS_INSIDE || status == STATUS_POLLING;
}

static inline bool rank_reached_finalize(const struct rank *rank)
{
    return rank->status == STATUS_FINALIZING || rank->status == STATUS_FINISHED;
}

/* What a report shows for one thread, which may be NULL: where it is, or was at the rank's end. */
enum status thread_status(const struct rank *rank, const struct rank_thread *thread);

/* The call that a report shows it in: the first of its polls, else its current or last. */
const struct state_call *thread_call(const struct rank_thread *thread);

/* Its counters were not read in the middle of a change. */
bool rank_is_steady(const struct rank *rank);

/* The place is in the program's executable, or in the library from which a thread called MPI. */
bool place_is_callers(const struct rank *rank, const struct place *place);

bool thread_is_blocked(const struct rank_thread *thread);

/* The thread is inside a call, but there MPI has called the program: its operator, for one. */
bool thread_runs_callback(const struct rank *rank, const struct rank_thread *thread);

/* Points `calls` at the call that the thread is blocked in, or at the polls that it repeats. */
size_t thread_waits(const struct rank_thread *thread, const struct state_call **calls);

/* NULL if the watchdog has not looked at that thread in this pause. */
const struct rank_stack *rank_find_stack(const struct rank *rank, uint32_t tid);

/* The stack by which the rank came to a call: that of the thread that is still in it, or the
 * call's path. NULL if neither is on record. */
const struct stack *rank_call_stack(const struct rank *rank, const struct state_call *call);

/* Where the user's own code made the call, as far as that is known; or NULL. */
const struct place *rank_call_place(const struct rank *rank, const struct state_call *call);

/* The entry is no request, but a message that a matched probe has claimed. */
bool request_is_claim(const struct state_request_entry *request);
bool request_is_pending(const struct state_request_entry *request);

/* Whether a Wait or Test of the same rank is for this request. */
bool request_is_awaited(const struct state_request_entry *request, const struct state_call *wait);

#endif
