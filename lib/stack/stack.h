/* Stacks of this process's threads. The objects and script lines that a stack names are in the log
 * by the time it is returned.
 *
 * Every capture returns the number of frames, which is 0 where there is no stack to be had (any
 * processor but x86-64 and aarch64). None allocates from the heap, takes the loader's lock, faults
 * on a corrupt stack or changes errno. */
#ifndef MPIWHY_STACK_STACK_H
#define MPIWHY_STACK_STACK_H

#include <stddef.h>

#include "stack/address.h"

/* Call before any capture, outside a signal handler; caller_init() does. Later calls do nothing. */
void stack_init(void);

/* The calling thread's stack, without the frames of this library that led here. Takes some
 * hundred microseconds. */
size_t stack_of_self(uint64_t *frames, size_t max);

/* The stack that a signal interrupted; `ucontext` is the handler's third argument.
 * Async-signal-safe, also on an alternate stack after an overflow. Give it 16 KiB of stack. */
size_t stack_of_signal(const void *ucontext, uint64_t *frames, size_t max);

#endif
