/* How far the rank has gone on since some moment, in calls of the thread that initialised MPI. A
 * rank that communicates again has got over whatever happened then. Async-signal-safe. */
#ifndef MPIWHY_RUNTIME_CALL_COUNT_H
#define MPIWHY_RUNTIME_CALL_COUNT_H

#include "record/tables/recorder.h"

static inline uint64_t call_count_now(void)
{
    const struct state *state = recorder.state;
    return state ? __atomic_load_n(&state->threads[0].entries, __ATOMIC_RELAXED) : 0;
}

/* Leaves out the calls with which a program tidies up and ends. */
uint64_t call_count_since(uint64_t then);

#endif
