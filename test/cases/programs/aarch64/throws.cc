// Rank 1 throws, and a destructor then waits in a collective that rank 0 does not make.
#include <mpi.h>
#include <stdexcept>

struct Timer {
    ~Timer()
    {
        MPI_Barrier(MPI_COMM_WORLD);
    }
};

static __attribute__((noinline)) void viscosity(int rank)
{
    if (rank == 1)
        throw std::runtime_error("negative viscosity"); // thrown
}

int main(int argc, char **argv)
{
    int rank, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        Timer timer;
        viscosity(rank);
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } catch (const std::exception &) {
    }
    return MPI_Finalize();
}
