/* Two ranks loop for ever with a NaN in their sum. The argument says where it is from. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    volatile double zero = 0;
    double step = 1, sum;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long round = 0;; round++) {
        double mine = rank == 0 ? step : strcmp(argv[1], "marker") == 0 ? NAN : zero / zero;
        long latest;

        MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* at: round */
        if (strcmp(argv[1], "advancing") == 0)
            MPI_Allreduce(&round, &latest, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
        if (round == 2000)
            dprintf(STDOUT_FILENO, "passed\n");
        step /= 2;
        usleep(2000);
    }
}
