/* Both ranks wait to receive beside an OpenMP pool. With "busy", a task is yet to send. */
#include <mpi.h>
#include <omp.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int sends = rank == 0 && strcmp(argv[1], "busy") == 0;

    /* Rank 1's pool is outside any region; rank 0's threads are at a barrier within one. */
#pragma omp parallel num_threads(3)
    {
        if (sends && omp_get_thread_num() == 2) {
            while (access("go", F_OK) != 0)
                usleep(10000);
            MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        }
        if (rank == 0 && omp_get_thread_num() == 1)
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
