/* exchange STEPS MESSAGES BYTES [SLOW]: at each step the ranks pass these messages round a ring.
 * Rank 1 first sleeps for SLOW microseconds. Rank 0 prints the seconds that it all took. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int steps = atoi(argv[1]), messages = atoi(argv[2]), bytes = atoi(argv[3]), rank, size;
    char *data = calloc((size_t)messages + 1, (size_t)bytes);
    MPI_Request *requests = calloc(2 * (size_t)messages, sizeof(MPI_Request));
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double started = MPI_Wtime();
    for (int step = 0; step < steps; step++) {
        if (argc > 4 && rank == 1)
            usleep((unsigned)atoi(argv[4]));
        for (int i = 0; i < messages; i++) {
            MPI_Irecv(data + (size_t)(i + 1) * (size_t)bytes, bytes, MPI_BYTE,
                      (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[i]);
            MPI_Isend(data, bytes, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD,
                      &requests[messages + i]);
        }
        MPI_Waitall(2 * messages, requests, MPI_STATUSES_IGNORE); /* at: exchange */
    }
    if (rank == 0)
        printf("%f\n", MPI_Wtime() - started);
    MPI_Finalize();
    free(requests);
    free(data);
    return 0;
}
