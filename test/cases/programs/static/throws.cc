// Nobody catches rank 1's exception.
#include <mpi.h>
#include <stdexcept>

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        throw std::runtime_error("negative viscosity"); // throws
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
