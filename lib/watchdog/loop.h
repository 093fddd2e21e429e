/* What the watchdog does with its time. May change errno. */
#ifndef MPIWHY_WATCHDOG_LOOP_H
#define MPIWHY_WATCHDOG_LOOP_H

#include <stdbool.h>
#include <stdint.h>

#include "format/state.h"
#include "format/status.h"
#include "watchdog/look.h"

/* Before the watchdog is started. */
void watchdog_prepare(struct state *state, uint32_t timeout_ms);
/* Likewise, for a new thread after one that was stopped. */
void watchdog_resume(void);

/* For the watchdog: sleeps for a tick and does what is due. False when it is to end. */
bool watchdog_round(void);

/* For the watchdog: logs every thread's stack now. */
void watchdog_log_stacks(const char *reason);

enum watchdog_request {
    WATCHDOG_WAKE = 1 << 0, /* end the round early */
    WATCHDOG_INIT_DONE = 1 << 1,
    WATCHDOG_STOP = 1 << 2,
    WATCHDOG_STOP_IF_ALONE = 1 << 3, /* a process whose threads have all left must end */
};

/* These are for any thread. */
void watchdog_request(enum watchdog_request order);

/* 0 goes back to the job's. The pause starts anew. Returns the previous value. */
uint32_t watchdog_set_own_timeout(uint32_t timeout_ms);

/* The log's account of a stall, for a person with cat. Only for the watchdog. */

struct stall {
    enum status status;
    struct state_call call; /* outside MPI, the latest that it made */
    struct state_watch watch;
    bool is_logged;
};

/* Takes down what the rank is waiting in. */
void stall_begin(struct stall *stall, const struct state *state);

/* Logs `stall`, the requests and the recent calls, and tells the user where the logs are. A stall
 * that keeps coming back is logged ever more rarely, unless `is_unusual`: see `is_logged`. */
void stall_log(struct stall *stall, const struct state *state, uint32_t ticks, bool is_unusual);

void stall_log_threads(const struct look *look);
void stall_log_goes_on(uint32_t ticks);

/* Does nothing for a stall that was not logged. */
void stall_log_end(struct stall *stall, uint32_t ticks);

#endif
