/* The rare, slow part of checking a call of libc. That call may come from any thread, from a signal
 * handler on a small stack, or from a thread that is being cancelled. */
#ifndef MPIWHY_FILES_ALONE_H
#define MPIWHY_FILES_ALONE_H

#include <stdbool.h>

#include "system/hints.h"

/* The calling thread is in `work`, so the file calls that it makes are ours. */
extern HIDDEN _Thread_local bool alone_now __attribute__((tls_model("initial-exec")));

void alone_start(void);

/* False in a child of the rank. Makes a system call. */
bool alone_is_rank(void);

/* Calls `work` in one thread at a time, on a spare stack, with signals held back. Does not call it
 * in a child of the rank, or if another thread's does not end. May change errno. */
void alone_run(void (*work)(const void *argument), const void *argument);

#endif
