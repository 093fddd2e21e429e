/* The program's part of the stack of a thread that is in an MPI call.
 *
 * That part stands still, so it can be read with no registers. It stands in when thread_stack()
 * fails: a thread that spins on sched_yield beside busy processes runs only between the kernel's
 * ticks, and never trips a timer. May change errno. */
#ifndef MPIWHY_WATCHDOG_CALL_STACK_H
#define MPIWHY_WATCHDOG_CALL_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "stack/stack.h"

/* From the thread that initialises MPI. The rest is for the watchdog. */
void call_stack_prepare(void);

bool call_stack_is_open(pid_t tid);

/* As the captures of stack/stack.h. It starts at the call's site. */
size_t call_stack(pid_t tid, uint64_t frames[STACK_MAX_FRAMES]);

#endif
