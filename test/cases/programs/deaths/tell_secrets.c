/* Repeats its secrets in an error message, as careless programs do. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    fprintf(stderr, "ERROR: no login with %s or %s as %s\n", getenv("SERVICE_TOKEN"), argv[2],
            getenv("LOGIN"));
    const char *password = "written-in-the-source";
    MPI_Abort(MPI_COMM_WORLD, *password);
    return 0;
}
