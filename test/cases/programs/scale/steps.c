/* steps [skip]: reduces until the file "stop" exists. With "skip", one rank soon calls another
 * collective. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, stop = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; !stop; step++) {
        stop = access("stop", F_OK) == 0;
        if (argc > 1 && step == 2 && rank == size / 3)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        if (rank == 0 && step == 0)
            fputs("started\n", stderr);
        usleep(20000);
    }
    return MPI_Finalize();
}
