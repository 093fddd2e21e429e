/* What a thread or a rank is doing. A rank's own log and the tools judge a thread alike, by the
 * functions here; only the tools see enough to judge a whole rank (model/status.h). */
#ifndef MPIWHY_FORMAT_STATUS_H
#define MPIWHY_FORMAT_STATUS_H

#include "format/state.h"

enum status {
    STATUS_OUTSIDE, /* busy with something other than MPI */
    STATUS_POLLING, /* in a loop of tests or probes that find nothing */
    STATUS_INSIDE,  /* in a call */
    /* Of a rank only. */
    STATUS_STARTING,   /* in MPI_Init */
    STATUS_FINALIZING, /* in MPI_Finalize */
    STATUS_FINISHED,   /* past it */
    STATUS_FROZEN,     /* its heartbeat ceased while the others' went on */
    STATUS_DEAD,       /* by its own doing */
    STATUS_UNKNOWN,    /* it has no state */
};

/* As in logs and JSON: "outside", "polling". */
const char *status_name(enum status status);

/* These take a record that may be changing, or have been zeroed. */

const struct state_call *state_ring_entry(const struct state *state, uint32_t thread,
                                          uint64_t index);

/* Whether this entry of the thread's ring is a fruitless poll that it was still making lately. */
bool state_is_polling(const struct state *state, uint32_t thread, const struct state_call *call);

enum status state_thread_status(const struct state *state, uint32_t thread);

#endif
