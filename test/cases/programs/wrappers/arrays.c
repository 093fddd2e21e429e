/* Hangs. Each rank waits on arrays of requests, beside one with tag 999 that it does not wait for.
 * The argument is how many null handles pad the array of rank 0. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { MANY = 300, MISSING = 250, NOT_AWAITED = 999 };

static int in[MANY + 1];

/* The array is closed up after each request, and has one that was complete when posted. */
static void drain(int padding)
{
    MPI_Request *requests = calloc(MANY + 1 + (size_t)padding, sizeof *requests);

    for (int tag = 0; tag < MANY; tag++)
        MPI_Irecv(&in[tag], 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    for (int left = MANY, index; left > 1; left--) {
        MPI_Waitany(left, requests, &index, MPI_STATUS_IGNORE);
        memmove(requests + index, requests + index + 1,
                (size_t)(left - 1 - index) * sizeof *requests);
    }
    MPI_Isend(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < padding; i++)
        requests[2 + i] = MPI_REQUEST_NULL;
    MPI_Waitall(2 + padding, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

static void poll_two_arrays(void)
{
    MPI_Request requests[2][2];
    int done = 0, indices[2];

    for (int tag = 0; tag < MANY; tag++)
        if (tag != MISSING)
            MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(&in[i], 1, MPI_INT, 0, 11 + i, MPI_COMM_WORLD, &requests[i][0]);
        requests[i][1] = MPI_REQUEST_NULL;
    }
    for (int i = 0; !done; i = 1 - i)
        MPI_Testsome(2, requests[i], &done, indices, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Request other;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Irecv(&in[MANY], 1, MPI_INT, 1 - rank, NOT_AWAITED, MPI_COMM_WORLD, &other);
    if (rank == 0)
        drain(atoi(argv[1]));
    else
        poll_two_arrays();
    MPI_Finalize();
    return 0;
}
