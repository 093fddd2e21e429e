/* The front: every exported name jumps through a slot, which the first MPI call fills. Until then
 * the library does nothing, so it is inert in the shells and tools that a job also starts. */
#ifndef MPIWHY_FRONT_FRONT_H
#define MPIWHY_FRONT_FRONT_H

#include "front/backend.h"

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

extern mpi_function front_slots[EXPORT_COUNT][PREFIX_COUNT];

/* "PMPI_Send". One character on, it is the other prefix's. */
extern const char *const front_names[EXPORT_COUNT];

/* Finds the process's MPI, loads its back end, fills the slots, and returns what this call should
 * jump to. */
mpi_function front_connect(enum export_id call, enum name_prefix prefix);

/* NULL before the first MPI call, and when there is none for this MPI. Async-signal-safe. */
const struct backend *front_backend(void);

libc_observe_fn file_calls_observe;

/* Call once front_backend() is set: passes on what the program said before its first MPI call. */
void api_backend_loaded(void);

/* In every loaded object, makes weak references to the calls that the MPI lacks null again. */
void weak_unbind_lacking(const struct backend_host *host);

/* Whether the process is linked to MPI or has a rank, so that its threads may come to matter. */
bool early_may_become_rank(void);

/* At an exit: records the fault whose handler is calling it, if any. Async-signal-safe. */
void early_exiting(int status);

/* Keeps it up to date, until a back end asks to see the calls on files. */
const struct early_output *early_output_follow(void);

/* Changes a pointer in a loaded object, which the loader may have made read-only. False, with
 * nothing changed, if the word is not in an object's data or the system refuses. */
bool sealed_store(void **word, void *value);

#endif
