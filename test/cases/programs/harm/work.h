/* A deterministic job for the tests that compare a run with the preload to one without. */
#ifndef HARM_WORK_H
#define HARM_WORK_H

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static inline int world_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

/* Rank 0 prints a sum that depends on every message. */
static inline void work(const char *label)
{
    int size;
    int rank = world_rank();
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long sum = rank;
    for (int step = 0; step < 20; step++) {
        long received;
        MPI_Request request;
        MPI_Irecv(&received, 1, MPI_LONG, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &request);
        MPI_Send(&sum, 1, MPI_LONG, (rank + 1) % size, step, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        received = received % 1000 * (rank + 2) + step;
        MPI_Allreduce(&received, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%s %ld\n", label, sum);
    fflush(stdout);
}

#endif
