/* A look at every thread of the rank: its stack, and what it is doing. Only for the watchdog. */
#ifndef MPIWHY_WATCHDOG_LOOK_H
#define MPIWHY_WATCHDOG_LOOK_H

#include <stdbool.h>
#include <stddef.h>

#include "format/state.h"
#include "watchdog/thread_stack.h"

enum { LOOK_THREADS_MAX = 512 };

struct look {
    size_t count;
    size_t unseen; /* threads that found no room */
    struct state_stack *threads;
    struct state_wakeup wakeup; /* from before the stacks, which show a handler that has begun */
};

/* The next look is compared with no earlier one. */
void look_forget(void);

/* Takes the CPU times that the next look is measured from. Every look ends by doing so. */
void look_start_meters(void);

/* NULL if `patience` gave up. The result lasts until the next call. */
const struct look *look_take(const struct state *state, thread_stack_patience *patience);

/* Saves the counts, and as many threads as fit. */
void look_save(const struct look *look, struct state *state);

/* The first of the look's threads that is in the same place as `thread`, doing the same. */
const struct state_stack *look_first_like(const struct look *look,
                                          const struct state_stack *thread);

/* False when only threads of ours are left, which then keep the process from ending. */
bool look_finds_others(void);

#endif
