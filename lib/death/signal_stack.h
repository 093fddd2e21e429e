/* Room to record an end in: the program's alternate stack, or what is left of a thread's own, may
 * be too small to unwind on. */
#ifndef MPIWHY_DEATH_SIGNAL_STACK_H
#define MPIWHY_DEATH_SIGNAL_STACK_H

/* Calls `work` on a spare stack, through which an unwinder finds its way back. The caller holds
 * ending_lock and has signals blocked. Async-signal-safe. */
void signal_stack_call(void (*work)(const void *argument), const void *argument);

#endif
