/* Correct: a child exits, and the rank finalizes in an exit handler. */
#include <mpi.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void finalize(void)
{
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    atexit(finalize);
    MPI_Init(&argc, &argv);
    if (fork() == 0)
        _exit(1);
    wait(NULL);
    return 0;
}
