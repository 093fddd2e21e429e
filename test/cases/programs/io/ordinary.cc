#include <fstream>
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    std::ofstream out("small/out");
    for (int i = 0; i < 100000; i++)
        out << i << '\n'; // the write
    MPI_Finalize();
}
