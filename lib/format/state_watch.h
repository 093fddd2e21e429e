/* The parts of a rank's state that the watchdog writes. */
#ifndef MPIWHY_FORMAT_STATE_WATCH_H
#define MPIWHY_FORMAT_STATE_WATCH_H

#include <stdint.h>

enum { STATE_TICK_MS = 50, STATE_STACKS = 24, STATE_STACK_FRAMES = 64 };

/* At most 512 bytes. */
struct state_watch {
    uint32_t tick;          /* time since the rank started, in STATE_TICK_MS */
    uint32_t progress_tick; /* when progress was last seen */
    uint64_t heartbeat;     /* ticks really made */
    uint32_t timeout_ticks;
    uint32_t stacks; /* how many are in use */
};

/* All of them together at most 20 KiB. */
struct state_stack {
    uint32_t tid;
    uint32_t depth;
    uint64_t frames[STATE_STACK_FRAMES];
};

#endif
