/* Turns a thread's registers into a stack of stack.h. Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_FRAMES_H
#define MPIWHY_STACK_FRAMES_H

#include <stddef.h>
#include <stdint.h>

#include "stack/arch.h"
#include "stack/stack.h"

/* `python_frame` is that thread's, from python.h. Its lines take the interpreter's place. */
size_t frames_unwind(const struct registers *registers, uint64_t python_frame, uint64_t *frames,
                     size_t max);

/* The calling thread's native frames, from this function's own outwards. */
size_t frames_of_self(uint64_t frames[STACK_MAX_FRAMES]);

/* Logs the objects that they lie in. */
void frames_note(const uint64_t *frames, size_t count);

#endif
