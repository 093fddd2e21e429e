/* Whose thread it is. When in doubt it is the program's, since a thread of the program's that was
 * taken for MPI's could make a hang look certain. May change errno. */
#ifndef MPIWHY_WATCHDOG_ORIGIN_H
#define MPIWHY_WATCHDOG_ORIGIN_H

#include <stdbool.h>
#include <stdint.h>

#include "format/state_watch.h"

/* Around PMPI_Init, from the thread that calls it. */
void origin_init_begins(void);
void origin_init_ended(void);

/* For the watchdog, which is one of ours. */
bool origin_is_ours(uint32_t tid);

/* `thread` has its stack, and `birth` is from its struct task_status. */
bool origin_is_mpi(const struct state_stack *thread, uint64_t birth);

/* It waits in a pool of threads, for work or at a barrier: only another thread can wake it. */
bool origin_waits_in_pool(const struct state_stack *thread);

/* Whether the code is libc's, MPI's, a language's or ours. Their signal handlers count, set a flag
 * or end the process: Python runs a script's handler only once the MPI call has returned. */
bool origin_is_runtime(uint64_t address);

#endif
