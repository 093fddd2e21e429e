/* Rows of collectives, of 8 bytes from each rank. */
#include "work.h"

static void allreduce(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Allreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void fortran_allreduce(const struct calls *mpi, const struct work *work)
{
    MPI_Fint world = MPI_Comm_c2f(MPI_COMM_WORLD), doubles = MPI_Type_c2f(MPI_DOUBLE_PRECISION),
             sum = MPI_Op_c2f(MPI_SUM), one = 1, error;

    for (int i = 0; i < work->rounds; i++)
        mpi->allreduce(&out, in, &one, &doubles, &sum, &world, &error, NULL);
}

/* With no other rank to wait for, what a call path adds is not lost in the noise. */
static __attribute__((noinline)) void descend(const struct calls *mpi, int depth, int turn)
{
    if (depth == 0) {
        mpi->Allreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    } else if (turn & 1) {
        descend(mpi, depth - 1, turn >> 1);
        __asm__ volatile("nop");
    } else {
        descend(mpi, depth - 1, turn >> 1);
    }
    __asm__ volatile("");
}

static void paths(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        descend(mpi, work->size, i % 4);
}

static void barrier(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Barrier(MPI_COMM_WORLD);
}

static void broadcast(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Bcast(in, 1, MPI_DOUBLE, i % 2, MPI_COMM_WORLD);
}

static void allgather(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Allgather(&out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void alltoallv(const struct calls *mpi, const struct work *work)
{
    static const int counts[] = { 1, 1 }, places[] = { 0, 1 };

    for (int i = 0; i < work->rounds; i++)
        mpi->Alltoallv(in + 2, counts, places, MPI_DOUBLE, in, counts, places, MPI_DOUBLE,
                       MPI_COMM_WORLD);
}

static void iallreduce(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++) {
        mpi->Iallreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, requests);
        mpi->Wait(requests, MPI_STATUS_IGNORE);
    }
}

const struct work collective_works[] = {
    { "allreduce", allreduce, 1000, 0, 0 },
    { "allreduce, Fortran", fortran_allreduce, 1000, 0, 0 },
    { "allreduce of one rank, one path", paths, 2000, 0, 0 },
    { "allreduce of one rank, four deep paths", paths, 2000, 12, 0 },
    { "Barrier", barrier, 1000, 0, 0 },
    { "Bcast, from each rank in turn", broadcast, 1000, 0, 0 },
    { "Allgather", allgather, 1000, 0, 0 },
    { "Alltoallv", alltoallv, 1000, 0, 0 },
    { "Iallreduce and Wait", iallreduce, 500, 0, 0 },
    { 0 },
};
