/* `check` hooks for windows. Under strict mode they follow epochs, and the accesses in them. */
#ifndef MPIWHY_WRAP_ACCESSES_H
#define MPIWHY_WRAP_ACCESSES_H

#include "wrap/frame.h"

/* An `after` hook. Other ranks' accesses are held against the window's size and unit. */
void window_log_memory(struct frame *frame, int64_t size, int64_t unit, const MPI_Win *made);

/* Any call that opens or closes an epoch, or flushes. MPI_ANY_SOURCE stands for all targets. */
void check_synchronisation(struct frame *frame, int target, int assertion, MPI_Win win);

/* Either buffer may be absent: its count is then 0. Of `op`, only MPI_NO_OP matters. */
void check_access(struct frame *frame, const void *out, int64_t out_count, MPI_Datatype out_type,
                  const void *in, int64_t in_count, MPI_Datatype in_type, int target,
                  MPI_Aint offset, int64_t target_count, MPI_Datatype target_type, MPI_Op op,
                  MPI_Win win);

#endif
