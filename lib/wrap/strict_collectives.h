/* Strict mode starts an MPI_Ibarrier beside each nonblocking collective. MPI_Wait and MPI_Waitall
 * wait for that too, so that they cannot return before every member has made the call. */
#ifndef MPIWHY_WRAP_STRICT_COLLECTIVES_H
#define MPIWHY_WRAP_STRICT_COLLECTIVES_H

#include "record/tables/requests.h"
#include "wrap/frame.h"

/* While editing. `request` may be NULL. */
void strict_collective_begins(const struct frame *frame, MPI_Comm comm);
void strict_collective_posted(const struct request *request);
void strict_collective_awaited(struct request *request);
/* In MPI_Finalize: other members may still wait for the barriers that this one never did. */
void strict_collectives_finish(void);

/* Just before the real call: starts or waits for what those have noted. Not while editing. */
void strict_collectives_meet(const struct frame *frame);

#endif
