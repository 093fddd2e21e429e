/* Strict mode's forms of the calls that MPI has no synchronous form of. */
#ifndef MPIWHY_WRAP_STRICT_H
#define MPIWHY_WRAP_STRICT_H

#include "wrap/library.h"

int strict_sendrecv(const void *out, int out_count, MPI_Datatype out_type, int dest, int out_tag,
                    void *in, int in_count, MPI_Datatype in_type, int source, int in_tag,
                    MPI_Comm comm, MPI_Status *status);
int strict_sendrecv_replace(void *buffer, int count, MPI_Datatype type, int dest, int out_tag,
                            int source, int in_tag, MPI_Comm comm, MPI_Status *status);

#endif
