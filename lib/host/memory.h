/* Follows the rank's memory against what the host and its control group allow, so that a SIGKILL
 * leaves a trend behind. errno is not preserved. */
#ifndef MPIWHY_HOST_MEMORY_H
#define MPIWHY_HOST_MEMORY_H

#include "format/state_end.h"

#include <stdbool.h>

/* Finds the limits. `root` stands before /proc and /sys, and is "" but in tests; it must last. */
void memory_start(struct state_memory *memory, const char *root, uint64_t now_ns);

/* One system call, and a few small files once a second or when the rank has grown. */
void memory_tick(struct state_memory *memory, uint64_t now_ns);

/* Reads the count of kills for lack of memory. Async-signal-safe. */
void memory_count_kills(struct state_memory *memory);

/* The file that it reads. */
const char *memory_kill_counter(void);

#endif
