/* A rank with no particles returns early, and so skips a collective. */
#include <mpi.h>
#include <stdio.h>

static double total_energy(int particles)
{
    if (particles == 0)
        return 0;
    double mine = 0.5 * particles, total;
    MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 100; step++) {
        int particles = rank == 2 ? 42 - step : 100 + step;
        double energy = total_energy(particles);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0 && step % 20 == 0)
            printf("step %d: energy %g\n", step, energy);
    }
    MPI_Finalize();
    return 0;
}
