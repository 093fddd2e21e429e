/* The log's account of a stall, for a person with cat. Only for the watchdog. */
#ifndef MPIWHY_WATCHDOG_STALL_H
#define MPIWHY_WATCHDOG_STALL_H

#include <stdbool.h>
#include <stdint.h>

#include "format/status.h"
#include "watchdog/look.h"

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
