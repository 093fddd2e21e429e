/* endless SEED: a correct job that never ends. Its steps are in random order, and now and then
 * one rank keeps the others waiting for longer than a certain hang takes to prove. */
#include <stdlib.h>

#include "work.h"

enum { LARGE = 1 << 18, LONG_PAUSE_US = 2600000 };

static int rank, size, next, previous;
static char out[LARGE], in[LARGE];

static void pass_token(int tag)
{
    if (rank == 0)
        MPI_Ssend(out, 1, MPI_CHAR, next, tag, MPI_COMM_WORLD);
    MPI_Recv(in, 1, MPI_CHAR, previous, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 0)
        MPI_Send(out, 1, MPI_CHAR, next, tag, MPI_COMM_WORLD);
}

static void exchange_and_poll(int tag)
{
    MPI_Request requests[2];
    MPI_Irecv(in, LARGE, MPI_CHAR, previous, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, LARGE, MPI_CHAR, next, tag, MPI_COMM_WORLD, &requests[1]);
    for (int done = 0; !done;)
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
}

static void gather_by_wildcard(int tag)
{
    if (rank != 0)
        MPI_Send(out, 8, MPI_CHAR, 0, tag, MPI_COMM_WORLD);
    for (int i = 1; rank == 0 && i < size; i++)
        MPI_Recv(in, 8, MPI_CHAR, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void reduce_in_halves(int tag)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, (rank + tag) % 2, rank, &half);
    MPI_Allreduce(out, in, 1 + (rank + tag) % 2, MPI_BYTE, MPI_BOR, half);
    MPI_Comm_free(&half);
}

static void overlap_collectives(int tag)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Bcast(in, 1 + tag % 100, MPI_CHAR, tag % size, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static void (*const STEPS[])(int) = { pass_token, exchange_and_poll, gather_by_wildcard,
                                          reduce_in_halves, overlap_collectives };
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    rank = world_rank();
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    for (unsigned step = 0;; step++) {
        if (rand_r(&seed) % (3000 * size) == rank)
            usleep(LONG_PAUSE_US);
        STEPS[rand_r(&seed) % (int)(sizeof STEPS / sizeof *STEPS)]((int)(step % 30000));
    }
}
