/* Hooks for windows and their synchronisation. */
#ifndef MPIWHY_WRAP_WINDOWS_H
#define MPIWHY_WRAP_WINDOWS_H

#include "wrap/teams.h"

void window_made(struct frame *frame, const MPI_Win *made);
void window_release(struct frame *frame, const MPI_Win *win);
void window_released(struct frame *frame);
void window_fence(struct frame *frame, int assertion, MPI_Win win);

/* MPI_ANY_SOURCE stands for all targets, and MPI_PROC_NULL for none. */
void window_target(struct frame *frame, int target, MPI_Win win);
void window_access(struct frame *frame, int64_t count, MPI_Datatype type, int target, MPI_Win win);

void window_lock(struct frame *frame, int how, int target, int assertion, MPI_Win win);
void window_locked(struct frame *frame);
void window_unlocked(struct frame *frame);

/* MPI_Win_post and MPI_Win_start. */
void window_open_epoch(struct frame *frame, MPI_Group members, int assertion, MPI_Win win);
void window_complete(struct frame *frame, MPI_Win win);
/* `flag` is NULL for MPI_Win_wait. */
void window_waited(struct frame *frame, const int *flag);

#endif
