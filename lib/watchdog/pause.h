/* When a rank counts as quiet or stalled, and when to look at it. All times are ticks. */
#ifndef MPIWHY_WATCHDOG_PAUSE_H
#define MPIWHY_WATCHDOG_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

/* Start it zeroed. */
struct pause {
    uint32_t start;     /* the latest progress */
    uint32_t longest;   /* of those that ended */
    uint32_t looked_at; /* its length at the latest look; 0 until it is quiet */
    bool is_stalled;
};

enum pause_due {
    PAUSE_NOTHING,
    PAUSE_QUIET, /* it has just become so; this and the next two each call for a look */
    PAUSE_DOUBLED,
    PAUSE_STALL,
};

/* Each is returned once. With a short timeout, PAUSE_STALL may be the first. */
enum pause_due pause_advance(struct pause *pause, uint32_t now, uint32_t timeout);

/* There was progress. A pause that is not `typical` does not put off the next one's looks. */
void pause_end(struct pause *pause, uint32_t now, bool typical);

#endif
