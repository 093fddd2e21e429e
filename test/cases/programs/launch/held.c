/* held FILE: rank 0 stays outside MPI until FILE exists, while the others wait for it.
 * held FILE late: every rank stays after MPI_Finalize until FILE exists.
 * held: every rank waits for a message from the next. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, value;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("started");
        fflush(stdout);
    }
    if (argc < 2)
        MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    while (argc == 2 && rank == 0 && access(argv[1], F_OK) != 0)
        usleep(10000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    while (argc > 2 && access(argv[1], F_OK) != 0)
        usleep(10000);
    return 0;
}
