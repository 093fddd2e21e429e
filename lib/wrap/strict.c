#include "wrap/strict.h"

#include <stdlib.h>

int strict_sendrecv(const void *out, int out_count, MPI_Datatype out_type, int dest, int out_tag,
                    void *in, int in_count, MPI_Datatype in_type, int source, int in_tag,
                    MPI_Comm comm, MPI_Status *status)
{
    MPI_Request send;
    int result = mpi.Issend(out, out_count, out_type, dest, out_tag, comm, &send);

    if (result != MPI_SUCCESS)
        return result;
    result = mpi.Recv(in, in_count, in_type, source, in_tag, comm, status);

    int sent = mpi.Wait(&send, MPI_STATUS_IGNORE);

    return result != MPI_SUCCESS ? result : sent;
}

int strict_sendrecv_replace(void *buffer, int count, MPI_Datatype type, int dest, int out_tag,
                            int source, int in_tag, MPI_Comm comm, MPI_Status *status)
{
    int size = 0, packed = 0;
    int result = mpi.Pack_size(count, type, comm, &size);

    if (result != MPI_SUCCESS)
        return result;

    /* MPI makes the same copy for this call. */
    void *copy = malloc((size_t)size + 1);

    result = copy ? mpi.Pack(buffer, count, type, copy, size, &packed, comm) : MPI_ERR_NO_MEM;
    if (result == MPI_SUCCESS)
        result = strict_sendrecv(copy, packed, MPI_PACKED, dest, out_tag, buffer, count, type,
                                 source, in_tag, comm, status);
    free(copy);
    return result;
}
