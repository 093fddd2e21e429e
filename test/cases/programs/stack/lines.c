/* Ends in a receive that nothing matches. The count of each reduction is its own line.
 * With an argument, it blocks all signals first. */
#include <mpi.h>
#include <signal.h>
#include <stddef.h>

__attribute__((noinline)) static int receive(int *value)
{
    return 1 + MPI_Recv(value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static int in[100], out[100];

    MPI_Init(&argc, &argv);
    for (int round = 0; round < 3; round++) {
        MPI_Allreduce(in, out, __LINE__, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allreduce(in, out, __LINE__, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (argc > 1) {
        sigset_t all;

        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
    }
    return 1 + receive(out);
}
