/* A rank's latest calls. This reads its history, so ask for few ranks. */
#ifndef MPIWHY_RENDER_RECENT_H
#define MPIWHY_RENDER_RECENT_H

#include "model/job.h"

struct recent_call {
    const struct state_call *call;
    const struct place *place; /* or NULL */
    uint32_t thread;
    double seconds; /* since the rank started */
    uint64_t times; /* equal calls in a row are one */
    bool current;   /* it has not returned */
};

/* Returns how many there are: thread by thread, oldest first. */
size_t recent_calls(const struct rank *rank, struct arena *arena, struct recent_call **calls);

/* The call with its arguments, its communicator unless that is the world, and how it went. */
const char *recent_call_words(const struct rank *rank, const struct recent_call *recent);

#endif
