/* Works, and with an argument then waits for a message that is never sent. */
#include "work.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    work("done");
    if (argc > 1)
        MPI_Recv(NULL, 0, MPI_INT, 1 - world_rank(), 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
