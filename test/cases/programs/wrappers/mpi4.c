/* Correct. Uses MPI 4's calls where they exist, and asks the linker which do, as bindings that are
 * built for many MPIs ask. Prints the ones it used. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "expect.h"

#if MPI_VERSION < 4
int MPI_Allreduce_c(const void *, void *, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm);
int MPI_Barrier_init(MPI_Comm, MPI_Info, MPI_Request *);
int MPI_Bcast_init(void *, int, MPI_Datatype, int, MPI_Comm, MPI_Info, MPI_Request *);
int MPI_Isendrecv(const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int,
                  MPI_Comm, MPI_Request *);
#endif
#pragma weak MPI_Allreduce_c
#pragma weak MPI_Barrier_init
#pragma weak MPI_Bcast_init
#pragma weak MPI_Isendrecv

static int rank, peer;

static void say(const char *call)
{
    if (rank == 0)
        puts(call);
}

static void persistent_collectives(void)
{
    MPI_Request requests[2];
    int value = rank;

    MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(&value, 1, MPI_INT, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    EXPECT(value == 1);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    say("persistent");
}

int main(int argc, char **argv)
{
    __typeof__(MPI_Allreduce_c) *looked_up;
    MPI_Request request;
    int got = -1;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    if (MPI_Allreduce_c) {
        /* The two forms match each other. */
        if (rank == 0)
            MPI_Allreduce_c(&rank, &got, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        else
            MPI_Allreduce(&rank, &got, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        EXPECT(got == 1);
        say("large");
    }
    *(void **)&looked_up = dlsym(RTLD_DEFAULT, "MPI_Allreduce_c");
    if (looked_up) {
        EXPECT(looked_up(&rank, &got, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD) == MPI_SUCCESS);
        EXPECT(got == 1);
    }
    if (MPI_Barrier_init)
        persistent_collectives();
    if (MPI_Isendrecv) {
        MPI_Isendrecv(&rank, 1, MPI_INT, peer, rank, &got, 1, MPI_INT, peer, peer, MPI_COMM_WORLD,
                      &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(got == peer);
        say("isendrecv");
    }
    MPI_Finalize();
    return 0;
}
