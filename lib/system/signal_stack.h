/* Room to work in: the program's alternate stack, or what is left of a thread's own, may be too
 * small to unwind on. */
#ifndef MPIWHY_SYSTEM_SIGNAL_STACK_H
#define MPIWHY_SYSTEM_SIGNAL_STACK_H

struct spare_stack {
    _Alignas(16) char bytes[128 * 1024];
};

/* Calls `work` on `stack`, through which an unwinder finds its way back. The caller has that stack
 * to itself, and has signals blocked. Async-signal-safe. */
void signal_stack_call(struct spare_stack *stack, void (*work)(const void *argument),
                       const void *argument);

#endif
