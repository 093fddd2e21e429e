/* The stacks from which one thread throws. Unwinding takes far longer than a throw, so a stack is
 * unwound once, and known again by its return addresses lying where they lay then. */
#ifndef MPIWHY_RUNTIME_THROW_STACK_H
#define MPIWHY_RUNTIME_THROW_STACK_H

#include <stdbool.h>
#include <stdint.h>

enum { THROW_FRAMES = 24, THROW_STACKS = 16 };

struct throw_stack {
    const uint64_t *cfa;
    uint32_t depth;
    bool is_repeated, is_under_python;
    uint32_t slots[THROW_FRAMES]; /* in words above the first return address */
    uint64_t frames[THROW_FRAMES];
};

struct throw_stacks {
    unsigned latest, learnt;
    struct throw_stack known[THROW_STACKS];
};

/* `cfa` is that of the function that the thrower called. `kept` is not overwritten. NULL when the
 * stack is new and the time for unwinding is used up. Keeps errno. */
const struct throw_stack *throw_stack_find(struct throw_stacks *stacks, const uint64_t *cfa,
                                           const struct throw_stack *kept);

/* From the watchdog: allows some more unwinding. */
void throw_stack_tick(void);

#endif
