/* Steps through a stack in this process. Unlike the unwinders of libraries, it takes no lock and
 * does not fault on a bad stack. Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_UNWINDER_H
#define MPIWHY_STACK_UNWINDER_H

#include <stdbool.h>
#include <stdint.h>

#include "stack/arch.h"
#include "stack/peek.h"

struct unwinder {
    uint64_t address; /* of the current frame, as in stack.h */
    uint64_t sp;
    uint64_t slot; /* where the latest step found its return address, if on the stack; else 0 */
    bool searched; /* a step needed a frame pointer that the registers did not give */

    bool lacks_register;
    struct registers registers;
    struct peek_cache cache;
};

/* Both return false when there is no such frame. The stack must not change meanwhile. */
bool unwinder_start(struct unwinder *unwinder, const struct registers *registers);
bool unwinder_step(struct unwinder *unwinder);

/* The latest step's `slot`, if the present address came from a call whose return address lies
 * there. Otherwise 0. */
static inline uint64_t unwinder_call_slot(const struct unwinder *unwinder)
{
    return arch_unsigned(peek_word(unwinder->slot)) - 1 == unwinder->address ? unwinder->slot : 0;
}

enum frame_base {
    FRAME_UNKNOWN, /* the outermost, a signal's, or code without a table */
    FRAME_FROM_SP,
    FRAME_FROM_FP,
    FRAME_REALIGNED, /* its end is stored at an offset from the frame pointer */
};

/* How to get from a function's stack and frame pointers at one call to those of its caller. */
struct frame_layout {
    int32_t end; /* from the base to the caller's stack pointer */
    /* From the end; in a realigned frame, from the frame pointer. With a link register it is from
     * the base, and the return address follows it whether or not it is saved. */
    int16_t saved_fp;
    uint8_t base; /* enum frame_base */
    bool saves_fp;
};

struct frame_layout unwinder_frame_layout(uint64_t address);

#endif
