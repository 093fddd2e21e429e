/* Rank 1 goes wrong in the way that the argument names. */
#include <assert.h>
#include <mpi.h>
#include <mpiwhy.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The recorder has these names too. */
int next, libc, library, mpi, recorder, wrappers, peek, image_at, loader_dlsym, _Ux86_64_step;

static int rank;
static int *volatile nowhere;

static void exchange(void)
{
    MPI_Recv(&next, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* waits */
}

static void *crash(void *unused)
{
    *nowhere = 1; /* NOLINT: crashes */
    return unused;
}

static void lose_data(void)
{
    FILE *file = fopen("small/result.txt", "w");

    for (int i = 0; i < 100000; i++)
        fprintf(file, "%d\n", i); /* loses */
    fclose(file);
}

static void write_together(void)
{
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "both.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * 4L, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void go_wrong(const char *way)
{
    pthread_t thread;

    if (!strcmp(way, "crash"))
        crash(NULL);
    if (!strcmp(way, "thread") && pthread_create(&thread, NULL, crash, NULL) == 0)
        pthread_join(thread, NULL);
    if (!strcmp(way, "lose"))
        lose_data();
    if (!strcmp(way, "error"))
        MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD); /* errs */
    if (!strcmp(way, "exit")) {
        fprintf(stderr, "error: the mesh is tangled\n");
        exit(3); /* exits */
    }
    assert(strcmp(way, "assert") != 0); /* asserts */
    while (!strcmp(way, "stall"))
        sleep(1000); /* stalls */
}

int main(int argc, char **argv)
{
    const char *way = argv[1];

    if (!strcmp(way, "early") && !strcmp(getenv("PMI_RANK"), "1"))
        crash(NULL);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mpiwhy_phase("assembly", 7);
    write_together();
    if (!strcmp(way, "deadlock"))
        exchange();
    if (rank == 1)
        go_wrong(way);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d is done\n", rank);
    return MPI_Finalize();
}
