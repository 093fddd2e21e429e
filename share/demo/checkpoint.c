/* Each rank writes its slab of a checkpoint, and the last one does not fit. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum { VALUES = 150000, ROOM = 4 << 20 };

/* Stands in for a disk that fills up, which only root could arrange. */
static void limit_file_size(void)
{
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ ROOM, ROOM });
}

static void write_checkpoint(int rank)
{
    static double slab[VALUES];
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "checkpoint.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                  MPI_INFO_NULL, &file);
    limit_file_size();
    MPI_Offset offset = rank * (MPI_Offset)sizeof slab;
    MPI_File_write_at(file, offset, slab, VALUES, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    write_checkpoint(rank);
    if (rank == 0)
        puts("checkpoint written");
    MPI_Finalize();
    return 0;
}
