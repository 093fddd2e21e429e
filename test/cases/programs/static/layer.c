/* A profiling layer among a program's own objects. */
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm comm)
{
    printf("the layer saw MPI_Barrier\n");
    return PMPI_Barrier(comm);
}
