/* An alternate signal stack for each thread that calls MPI, without which no handler can run once
 * the thread's own stack has overflowed. errno is not preserved. */
#ifndef MPIWHY_WATCH_SIGNAL_STACK_H
#define MPIWHY_WATCH_SIGNAL_STACK_H

#include "format/state_end.h"

#include <stdbool.h>

/* Gives the calling thread one until it ends, unless it has one of a useful size. */
void signal_stack_provide(void);

/* Fills in the top and size of the calling thread's own stack. Async-signal-safe. */
void signal_stack_describe(struct state_fault *fault);

/* False on an alternate stack that has too little left to unwind on. Async-signal-safe. */
bool signal_stack_has_room(void);

#endif
