/* Rank 1 works while the others wait in MPI_Allreduce, and then all work alike. Each rank prints
 * the share of its time that it measured in each call. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { STEPS = 4, UNEVEN_WORK_US = 610 * 1000, EVEN_WORK_US = 170 * 1000, VALUES = 1000 };

int main(int argc, char **argv)
{
    static double values[VALUES], sums[VALUES];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime(), reducing = 0, synchronising = 0;
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1)
            usleep(UNEVEN_WORK_US);
        reducing -= MPI_Wtime();
        MPI_Allreduce(values, sums, VALUES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        reducing += MPI_Wtime();
        usleep(EVEN_WORK_US);
        synchronising -= MPI_Wtime();
        MPI_Barrier(MPI_COMM_WORLD);
        synchronising += MPI_Wtime();
    }
    double total = MPI_Wtime() - start;
    printf("%d %f %f\n", rank, reducing / total, synchronising / total);
    MPI_Finalize();
    return 0;
}
