/* A correct exchange between two ranks. At step 100 rank 0 runs the command in the arguments, if
 * any, and prints "running". The job ends when a file "stop" appears. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void run(char **command)
{
    if (fork() == 0) {
        execv(command[0], command);
        _exit(1);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    int stop = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; !stop; step++) {
        MPI_Request requests[2];
        int which;
        int mine = rank == 0 && access("stop", F_OK) == 0;
        int theirs;
        if (step == 100 && rank == 0) {
            if (argc > 1)
                run(argv + 1);
            puts("running");
            fflush(stdout);
        }
        MPI_Irecv(&theirs, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&mine, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
        for (int done = 0; done < 2; done++)
            MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE); /* at: waitany */
        stop = mine || theirs;
    }
    MPI_Finalize();
    return 0;
}
