/* The stack of another thread, taken so that the thread cannot tell.
 *
 * A blocked thread is read where it lies. A running one is held in a signal handler for the
 * moment that it takes; the signal comes from a timer on its own CPU time, so it interrupts no
 * system call. For one calling thread at a time. May change errno. */
#ifndef MPIWHY_WATCHDOG_THREAD_STACK_H
#define MPIWHY_WATCHDOG_THREAD_STACK_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Called every few milliseconds of waiting. Returns false to give up. */
typedef bool thread_stack_patience(void);

/* As the captures of stack/stack.h. There is no stack for a thread that gets no CPU time within
 * `wait_ms`, or that runs with its signals blocked. */
size_t thread_stack(pid_t tid, uint64_t *frames, size_t max, int wait_ms,
                    thread_stack_patience *patience);

/* From the handler of a borrowed signal. False if it was not sent for a stack. */
bool thread_stack_hold(const siginfo_t *info, const void *context);

#endif
