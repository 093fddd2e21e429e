/* Spawns two copies of itself. The argument says how. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Comm other;
    int rank;
    while (getenv("OMPI_PARENT_PORT") && strcmp(argv[1], "stuck") == 0)
        pause();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&other);
    const char *mode = argv[1];
    if (other == MPI_COMM_NULL) {
        const char *command = strcmp(mode, "missing") == 0 ? "./no-such-worker" : argv[0];
        MPI_Comm from = strcmp(mode, "each") == 0 ? MPI_COMM_SELF : MPI_COMM_WORLD;
        MPI_Comm_spawn(command, argv + 1, 2, MPI_INFO_NULL, 0, from, &other, NULL); /* at: spawn */
    } else if (strcmp(mode, "crash") == 0 && rank == 1) {
        abort(); /* at: crash */
    }
    MPI_Barrier(other);
    MPI_Comm_free(&other);
    MPI_Finalize();
    return 0;
}
