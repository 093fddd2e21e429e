/* Ends in a receive that nothing matches. The count of each reduction is its own line. */
#include <mpi.h>

int main(int argc, char **argv)
{
    static int in[100], out[100];

    MPI_Init(&argc, &argv);
    for (int round = 0; round < 3; round++) {
        MPI_Allreduce(in, out, __LINE__, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allreduce(in, out, __LINE__, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Recv(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
