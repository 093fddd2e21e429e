/* An alternate signal stack for every thread, without which no handler can run once the thread's
 * own stack has overflowed. It makes way for one of the program's, and the program never sees it.
 */
#ifndef MPIWHY_FRONT_THREADS_H
#define MPIWHY_FRONT_THREADS_H

#include <pthread.h>

#include "front/signals.h"

/* This model is the one that a handler can read without allocating. */
#define HANDLER_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Gives the calling thread one, until it ends. */
void threads_adopt(void);

/* Likewise, and makes threads_are_watched true. */
void threads_watch(void);
bool threads_are_watched(void);

/* To start a thread that has one, pass threads_run and this in place of `run` and `argument`. NULL
 * if there is no memory; threads_free_stack if the thread was not started. Both keep errno. */
void *threads_prepare(const pthread_attr_t *attributes, void *(*run)(void *), void *argument);
void *threads_run(void *prepared);
void threads_free_stack(void *stack);

/* The rest are async-signal-safe. This one is sigaltstack as the program sees it. */
int threads_sigaltstack(const stack_t *stack, stack_t *old);

/* Fills in what `seen` says of the calling thread and its stack. */
void threads_describe(struct signal_seen *seen);

/* Whether the signal moved the thread to an alternate stack that it would not be on without us. */
bool threads_left_own_stack(const struct signal_seen *seen, bool wants_alternate);

#endif
