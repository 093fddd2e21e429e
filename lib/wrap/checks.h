/* `check` hooks for messages, requests and collectives. They get the first calls of each site, a
 * few more for wrap/nan_loop.h, and under strict mode all. */
#ifndef MPIWHY_WRAP_CHECKS_H
#define MPIWHY_WRAP_CHECKS_H

#include "wrap/frame.h"

void check_send(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type, int dest,
                int tag, MPI_Comm comm);
void check_receive(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                   int source, int tag, MPI_Comm comm);
void check_replace(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                   int dest, int out_tag, int source, int in_tag, MPI_Comm comm);
void check_start(struct frame *frame, int count, const MPI_Request *handles);
/* For a call that blocks until all these are complete. */
void check_wait(struct frame *frame, int count, const MPI_Request *handles);

void check_broadcast(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                     int root, MPI_Comm comm);
/* `root` is MPI_ANY_SOURCE for a call that has none. */
void check_reduction(struct frame *frame, const void *out, const void *in, int64_t count,
                     MPI_Datatype type, int root, MPI_Comm comm);
/* Equal shares, one from or for each member. */
void check_shares(struct frame *frame, const void *out, int64_t out_count, MPI_Datatype out_type,
                  const void *in, int64_t in_count, MPI_Datatype in_type, int root, MPI_Comm comm);
/* The side of a call that has one count for each member, `width` bytes wide. */
void check_varied(struct frame *frame, enum state_signature_role role, const void *buffer,
                  const void *counts, size_t width, MPI_Datatype type, int root, MPI_Comm comm);

/* The generated wrappers call these around every checked call. `handle` is the request that it
 * makes, or NULL. */
void checks_begin(struct frame *frame);
void checks_inside(struct frame *frame);
void checks_end(struct frame *frame, const MPI_Request *handle);

#endif
