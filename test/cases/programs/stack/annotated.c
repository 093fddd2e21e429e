/* Uses every call of <mpiwhy.h>. With an argument, it ends in a receive that nothing matches. */
#include <mpi.h>
#include <mpiwhy.h>
#include <stdio.h>
#include <unistd.h>

static void doubtful_step(void)
{
    mpiwhy_write_stacks("no convergence");
}

int main(int argc, char **argv)
{
    double before;
    int value;

    errno = EDOM;
    mpiwhy_phase("start-up", MPIWHY_NO_STEP);
    before = mpiwhy_set_timeout(600);
    mpiwhy_write_stacks("too early");
    printf("errno %s\n", errno == EDOM ? "kept" : "changed");

    MPI_Init(&argc, &argv);
    if (argc > 1)
        usleep(1500000);
    doubtful_step();

    mpiwhy_phase("halo exchange", 42);
    printf("timeout was %g, then %g\n", before, mpiwhy_set_timeout(before));
    fflush(stdout);
    if (argc > 1)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    mpiwhy_write_stacks("too late");
    return 0;
}
