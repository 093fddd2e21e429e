/* Holds the threads' calls against the level of thread support that MPI granted. */
#ifndef MPIWHY_WRAP_THREAD_LEVEL_H
#define MPIWHY_WRAP_THREAD_LEVEL_H

#include "wrap/frame.h"

/* After MPI_Init or MPI_Session_init, which `frame` is. */
void thread_level_start(const struct frame *frame);

/* Just before the real call, once a second thread has called MPI. While editing. */
void thread_level_check(const struct frame *frame);

/* In MPI_Finalize, after the program's callbacks, which may stop its threads. While editing. */
void thread_level_check_end(const struct frame *frame);

#endif
