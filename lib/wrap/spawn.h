/* Hooks that carry the preload and the job's identity into a spawned world, and log the spawn. */
#ifndef MPIWHY_WRAP_SPAWN_H
#define MPIWHY_WRAP_SPAWN_H

#include "wrap/collectives.h"

void spawn_begin(struct frame *frame, const char *command, int processes, MPI_Info *info, int root,
                 MPI_Comm comm);
void spawn_begin_multiple(struct frame *frame, int count, char **commands, const int *processes,
                          const MPI_Info **infos, int root, MPI_Comm comm);
void spawn_end(struct frame *frame, const MPI_Comm *made);

#endif
