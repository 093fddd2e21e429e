/* Works out which messages make up the difference between a sender's tally and a receiver's. */
#ifndef MPIWHY_DIAGNOSE_WAITS_TALLY_H
#define MPIWHY_DIAGNOSE_WAITS_TALLY_H

#include "model/job.h"

struct envelope {
    uint64_t team;
    int32_t tag;
    uint32_t count;
};

struct envelopes {
    ARRAY(struct envelope) list;
};

/* Looks for messages that add up to `outstanding`: some of `guesses`, likeliest first, and then any
 * number with one tag, or a run of consecutive tags, on one of the receiver's communicators. The
 * search is bounded. On success `found` holds each envelope once, by tag. */
bool tally_identify(struct state_tally outstanding, const struct envelopes *guesses,
                    const struct rank *receiver, struct envelopes *found);

#endif
