/* Where each rank stands, judged by its own records alone, and whether the job is stalled. Ranks of
 * all worlds get one index. */
#ifndef MPIWHY_DIAGNOSE_WAITS_CENSUS_H
#define MPIWHY_DIAGNOSE_WAITS_CENSUS_H

#include "base/map.h"
#include "model/job.h"

/* How long a rank must have stayed in a call before a proof may use that. */
#define SETTLED_SECONDS 2.0

enum stance {
    STANCE_UNKNOWN, /* it has no state */
    STANCE_STARTING,
    STANCE_OUTSIDE, /* a thread that calls MPI is busy with something else */
    STANCE_WAITING, /* blocked or polling */
    STANCE_FINISHED,
    STANCE_FROZEN, /* its heartbeat ceased while the others' went on */
    STANCE_DEAD,   /* by its own doing */
};

struct standing {
    const struct rank *rank;
    enum stance stance;
    /* It is blocked or finished, its records are current and show all that it waits for, and
     * nothing but the end of a blocked call lets it make another. */
    bool proven;
};

struct census {
    const struct job *job;
    struct standing *ranks;
    uint32_t count;
    uint32_t *world_starts;
    bool stalled;        /* no rank has progressed for its timeout */
    bool quiet;          /* ... or at least for unusually long */
    bool finished;       /* every rank that has a state is in or past MPI_Finalize */
    double idle_seconds; /* since the last progress of any rank */
};

void census_take(struct census *census, const struct job *job);
void census_free(struct census *census);

static inline uint32_t census_index(const struct census *census, const struct rank *rank)
{
    return census->world_starts[rank->world->index] + (uint32_t)rank->number;
}

/* Its counters were not read in the middle of a change. */
bool rank_is_steady(const struct rank *rank);

/* Its tallies and its table of requests hold every message. */
bool rank_counts_all_messages(const struct rank *rank);

/* The place is in the program's executable, or in the library from which a thread called MPI. */
bool place_is_callers(const struct rank *rank, const struct place *place);

bool thread_is_blocked(const struct rank_thread *thread);

/* The thread is inside a call, but there MPI has called the program: its operator, for one. */
bool thread_runs_callback(const struct rank *rank, const struct rank_thread *thread);

/* Points `calls` at the call that the thread is blocked in, or at the polls that it repeats. */
size_t thread_waits(const struct rank_thread *thread, const struct state_call **calls);

/* NULL if the watchdog has not looked at that thread in this pause. */
const struct rank_stack *rank_find_stack(const struct rank *rank, uint32_t tid);

enum { RATION_HISTORIES = 512 };

/* Bounds the histories that one pass over all ranks fetches. A zeroed struct is a full ration. */
struct ration {
    struct map fetched;
};

/* NULL once the ration is used up. */
const struct rank_history *ration_history(struct ration *ration, const struct rank *rank);
void ration_free(struct ration *ration);

#endif
