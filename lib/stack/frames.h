/* Turns a thread's registers into a stack of stack.h. Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_FRAMES_H
#define MPIWHY_STACK_FRAMES_H

#include <stddef.h>
#include <stdint.h>

#include "stack/address.h"
#include "stack/arch.h"
#include "stack/interpreter.h"

/* A stack in the making, in which lines of a script take the place of the interpreter's frames. */
struct frames {
    uint64_t *addresses;
    size_t count, max;
    size_t place; /* for lines that are left over */
    uint64_t script_frame;
    line_taker *take_lines; /* NULL without an interpreter */
};

/* Add native frames from the innermost on, while `count` is below `max`. The end gives the count.
 */
struct frames frames_begin(uint64_t script_frame, line_taker *take_lines, uint64_t *addresses,
                           size_t max);
void frames_add(struct frames *frames, uint64_t address);
size_t frames_end(struct frames *frames);

/* `script_frame` is that thread's, from interpreter.h. Its lines take the interpreter's place. */
size_t frames_unwind(const struct registers *registers, uint64_t script_frame, uint64_t *frames,
                     size_t max);

/* The calling thread's native frames, from this function's own outwards. */
size_t frames_of_self(uint64_t frames[STACK_MAX_FRAMES]);

/* Logs the objects that they lie in. */
void frames_note(const uint64_t *frames, size_t count);

#endif
