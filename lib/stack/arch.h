/* All that depends on the processor. Only x86-64 is known: elsewhere no register is, and so there
 * are no stacks. Async-signal-safe. */
#ifndef MPIWHY_STACK_ARCH_H
#define MPIWHY_STACK_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#include "stack/peek.h"

enum { ARCH_REGISTERS = 17, ARCH_FRAME_POINTER = 6, ARCH_STACK_POINTER = 7 };

/* Numbered as in DWARF. */
struct registers {
    uint64_t pc, sp;
    uint64_t values[ARCH_REGISTERS];
    uint32_t known; /* a bit for each value */
};

struct registers arch_registers_of_context(const void *ucontext);
struct registers arch_registers_at(uint64_t pc, uint64_t sp);

/* After a call through a wild pointer, steps back to the caller. False if that is not the case. */
bool arch_undo_wild_call(struct registers *registers);

/* Works out the frame pointer of `function`, which is at `registers`, from its code and its stack.
 * The kernel does not tell a sleeping thread's, and unoptimised code cannot be unwound without. */
bool arch_find_frame_pointer(struct registers *registers, uint64_t function,
                             struct peek_cache *cache);

/* Whether the call that returns there does not name the function that it calls. */
bool arch_called_through_pointer(uint64_t return_address);

#endif
