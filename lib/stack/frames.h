/* Turns a thread's registers into a stack of stack.h. Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_FRAMES_H
#define MPIWHY_STACK_FRAMES_H

#include <stddef.h>
#include <stdint.h>

#include "stack/arch.h"

/* `python_frame` is that thread's, from python.h. Its lines take the interpreter's place. */
size_t frames_unwind(const struct registers *registers, uint64_t python_frame, uint64_t *frames,
                     size_t max);

/* Logs the objects that they lie in. */
void frames_note(const uint64_t *frames, size_t count);

#endif
