/* Samples the small collectives of a loop, to tell when they carry a NaN and have stopped changing.
 * The watchdog has each site checked a few times a second. While editing. */
#ifndef MPIWHY_WRAP_NAN_LOOP_H
#define MPIWHY_WRAP_NAN_LOOP_H

#include "wrap/type_shape.h"

/* Before the call. `given` and `result` are NULL where this rank has none. */
void nan_loop_begin(struct frame *frame, const void *given, const void *result, int64_t count,
                    MPI_Datatype type);
/* After any checked collective. */
void nan_loop_end(struct frame *frame);

#endif
