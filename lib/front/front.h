/* The front: every exported name jumps through a slot, which the first MPI call fills. Until then
 * the library does nothing, so it is inert in the shells and tools that a job also starts. */
#ifndef MPIWHY_FRONT_FRONT_H
#define MPIWHY_FRONT_FRONT_H

#include "front/backend.h"

#define EXPORTED __attribute__((visibility("default")))

extern mpi_function front_slots[EXPORT_COUNT][PREFIX_COUNT];

/* "PMPI_Send". One character on, it is the other prefix's. */
extern const char *const front_names[EXPORT_COUNT];

/* Finds the process's MPI, loads its back end, fills the slots, and returns what this call should
 * jump to. */
mpi_function front_connect(enum export_id call, enum name_prefix prefix);

/* NULL before the first MPI call, and when there is none for this MPI. Async-signal-safe. */
const struct backend *front_backend(void);

#endif
