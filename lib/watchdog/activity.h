/* What a thread is doing, as far as the kernel tells. May change errno. */
#ifndef MPIWHY_WATCHDOG_ACTIVITY_H
#define MPIWHY_WATCHDOG_ACTIVITY_H

#include "format/state_watch.h"
#include "system/task.h"

/* Fills in `activity`, `waits_for`, `syscall`, `file` and the flags that describe them for the
 * thread `tid`, where they are still zero. */
void activity_read(struct state_stack *thread, const struct task_status *status);

/* One word. */
const char *activity_name(enum state_activity activity);

#endif
