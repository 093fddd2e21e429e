/* Ends by a signal, and the faults that turn out to be none. */
#ifndef MPIWHY_DEATH_ENDING_SIGNAL_H
#define MPIWHY_DEATH_ENDING_SIGNAL_H

#include "front/signals.h"

#include <stdint.h>

/* As a signal_observer. */
enum signal_verdict ending_signal_record(const struct signal_seen *seen);

/* A fault is open while it has gone on to a handler, and is not known to have been survived. */
bool ending_fault_is_open(void);

/* From the watchdog: forgets the open fault if the program has survived it. */
void ending_fault_follow(bool progressed, uint64_t now_ns);

/* These two need ending_lock, and the second the caller's stack in `ending.frames`. */
void ending_fault_forget(void);
void ending_fault_forget_if_left_behind(void);

#endif
