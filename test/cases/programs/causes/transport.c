/* Starts MPI and moves a large message, after what its argument names. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 400000 };

static void write_with_locks(const double *field, int rank)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "field.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    MPI_File_set_atomicity(file, 1);
    MPI_File_write_at(file, rank * sizeof *field, field, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    static double field[COUNT];
    const char *step = argc > 1 ? argv[1] : "";
    int rank;

    if (strcmp(step, "early") == 0 && !fopen("absent.in", "r")) {
        perror("cannot open absent.in");
        exit(3); /* at: early */
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* NOLINTNEXTLINE(cert-env33-c): programs do this */
    if (strcmp(step, "child") == 0 && rank == 0 && system(argv[0]) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    if (strcmp(step, "locks") == 0)
        write_with_locks(field, rank);
    if (strcmp(step, "crash") == 0)
        *(volatile int *)NULL = rank;
    if (strcmp(step, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Allreduce(MPI_IN_PLACE, field, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
}
