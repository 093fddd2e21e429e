/* Correct, also with no buffering. Four ranks use every family of calls, each twice, since a call
 * takes another way once its site is known. */
#include <errno.h>
#include <string.h>

#include "expect.h"

enum { SIZE = 4, MANY = 700, ERRNO_MARK = 4242 };

static int rank, next, previous;
static const int ones[SIZE] = { 1, 1, 1, 1 }, steps[SIZE] = { 0, 1, 2, 3 };

static void blocking_messages(MPI_Comm comm, int me, int partner)
{
    MPI_Message message;
    int got = -1, found = 0;

    for (int turn = 0; turn < 2; turn++) {
        if ((me < partner) == turn) {
            MPI_Send(&me, 1, MPI_INT, partner, 1, comm);
            MPI_Ssend(&me, 1, MPI_INT, partner, 2, comm);
            MPI_Bsend(&me, 1, MPI_INT, partner, 3, comm);
            MPI_Send(&me, 1, MPI_INT, partner, 4, comm);
            continue;
        }
        MPI_Probe(partner, 1, comm, MPI_STATUS_IGNORE);
        MPI_Recv(&got, 1, MPI_INT, partner, 1, comm, MPI_STATUS_IGNORE);
        while (!found)
            MPI_Iprobe(partner, 2, comm, &found, MPI_STATUS_IGNORE);
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE);
        MPI_Mprobe(partner, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        for (found = 0; !found;)
            MPI_Improbe(partner, 4, comm, &found, &message, MPI_STATUS_IGNORE);

        MPI_Request request;

        MPI_Imrecv(&got, 1, MPI_INT, &message, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    EXPECT(got == partner);
    MPI_Sendrecv(&me, 1, MPI_INT, partner, 5, &got, 1, MPI_INT, MPI_ANY_SOURCE, 5, comm,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(&got, 1, MPI_INT, partner, 6, partner, 6, comm, MPI_STATUS_IGNORE);
    EXPECT(got == me);
    MPI_Send(&me, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
    MPI_Recv(&got, 1, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}

static void complete_in_one_way(int way, int count, MPI_Request *requests)
{
    static int indices[2 * MANY];
    int done = 0, index = 0, flag = 0;

    while (way == 0 && index != MPI_UNDEFINED)
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
    while (way == 1 && !(flag && index == MPI_UNDEFINED))
        MPI_Testany(count, requests, &index, &flag, MPI_STATUS_IGNORE);
    while (way == 2 && done != MPI_UNDEFINED)
        MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    while (way == 3 && done != MPI_UNDEFINED)
        MPI_Testsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    while (way == 4 && !flag)
        MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
    for (int i = 0; way == 5 && i < count; i++)
        for (flag = 0; !flag;)
            if (i % 2)
                MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE);
            else
                MPI_Testany(1, &requests[i], &index, &flag, MPI_STATUS_IGNORE);
    for (int i = 0; way == 6 && i < count; i++)
        for (flag = 0; !flag;)
            MPI_Request_get_status(requests[i], &flag, MPI_STATUS_IGNORE);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* More requests than the state has room for, some of them wildcards. */
static void nonblocking_messages(void)
{
    static MPI_Request requests[2 * MANY];
    static int in[MANY];

    for (int way = 0; way < 8; way++) {
        int count = way == 0 || way == 7 ? MANY : 9;

        for (int i = 0; i < count; i++) {
            in[i] = -1;
            MPI_Irecv(&in[i], 1, MPI_INT, i % 3 ? previous : MPI_ANY_SOURCE, i, MPI_COMM_WORLD,
                      &requests[i]);
            if (i % 2)
                MPI_Isend(&rank, 1, MPI_INT, next, i, MPI_COMM_WORLD, &requests[count + i]);
            else
                MPI_Issend(&rank, 1, MPI_INT, next, i, MPI_COMM_WORLD, &requests[count + i]);
        }
        complete_in_one_way(way, 2 * count, requests);
        EXPECT(in[0] == previous && in[count - 1] == previous);
    }
}

static void persistent_and_cancelled(void)
{
    MPI_Request requests[2];
    MPI_Comm brief;
    int got = -1;

    MPI_Recv_init(&got, 1, MPI_INT, MPI_ANY_SOURCE, 800, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(&rank, 1, MPI_INT, next, 800, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&requests[0]);
        MPI_Startall(1, &requests[1]);
        complete_in_one_way(2 * i, 2, requests);
    }
    EXPECT(got == previous);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Irecv(&got, 1, MPI_INT, previous, 801, MPI_COMM_WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    /* The wildcard completes after its communicator is gone. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &brief);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, brief, &requests[0]);
    MPI_Ssend(&rank, 1, MPI_INT, SIZE - 1 - next, 0, brief);
    MPI_Get_library_version(library, &length);
    if (strstr(library, "Intel")) /* which would crash */
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Comm_free(&brief);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* Where the standard lets ranks pass different arguments, they do. */
static void collectives(void)
{
    int in[2 * SIZE], out[2 * SIZE] = { 0 }, sum, root = rank == 1;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype pair;
    MPI_Request requests[2];

    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Bcast(out, root ? 1 : 2, root ? pair : MPI_INT, 1, world);
    MPI_Type_free(&pair);
    errno = ERRNO_MARK;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    EXPECT(errno == ERRNO_MARK);
    /* Rank 0 always calls from one line, and the others from a new one each time. */
    for (int i = 0; i < 2; i++) {
        if (rank == 0 || i == 0)
            MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_MAX, world);
        else
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_MAX, world);
    }
    EXPECT(sum == SIZE - 1);
    MPI_Reduce(root ? MPI_IN_PLACE : &rank, &sum, 1, MPI_INT, MPI_SUM, 1, world);
    MPI_Gather(root ? MPI_IN_PLACE : &rank, !root, root ? MPI_DATATYPE_NULL : MPI_INT, in,
               root ? 1 : 99, root ? MPI_INT : MPI_DATATYPE_NULL, 1, world);
    MPI_Scatter(out, root ? 1 : 99, root ? MPI_INT : MPI_DATATYPE_NULL, in, 1, MPI_INT, 1, world);
    MPI_Gatherv(out, rank, MPI_INT, in, steps, (int[]){ 0, 0, 1, 3 }, MPI_INT, 1, world);
    MPI_Scatterv(out, steps, (int[]){ 0, 0, 1, 3 }, MPI_INT, in, rank, MPI_INT, 1, world);
    MPI_Allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, world);
    MPI_Allgatherv(out, rank, MPI_INT, in, steps, (int[]){ 0, 0, 1, 3 }, MPI_INT, world);
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, world);
    MPI_Alltoallv(out, ones, steps, MPI_INT, in, ones, steps, MPI_INT, world);
    MPI_Reduce_scatter(out, in, ones, MPI_INT, MPI_SUM, world);
    MPI_Reduce_scatter_block(out, in, 1, MPI_INT, MPI_SUM, world);
    MPI_Exscan(&rank, &sum, 1, MPI_INT, MPI_SUM, world);
    MPI_Scan(&rank, &sum, 1, MPI_INT, MPI_SUM, world);
    EXPECT(sum == rank * (rank + 1) / 2);
    MPI_Ibarrier(world, &requests[0]);
    MPI_Ibcast(out, 1, MPI_INT, 0, world, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void intercommunicators(MPI_Comm half)
{
    MPI_Comm inter, split, merged;
    int value = rank, low = rank % 2 == 0, leads = rank / 2 == 0;

    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, low, 7, &inter);
    MPI_Bcast(&value, 1, MPI_INT, !low ? 0 : leads ? MPI_ROOT : MPI_PROC_NULL, inter);
    EXPECT(low || value == 0);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, rank / 2, 0, MPI_ANY_SOURCE, 0, inter,
                         MPI_STATUS_IGNORE);
    MPI_Comm_split(inter, leads, 0, &split); /* MPICH 5.0 hangs in a collective on this one */
    MPI_Intercomm_merge(inter, low, &merged);
    MPI_Barrier(merged);
    MPI_Comm_disconnect(&merged);
    MPI_Comm_free(&split);
    MPI_Comm_free(&inter);
}

static void communicators(void)
{
    MPI_Comm half, copy, ring, some;
    MPI_Group all, last_three;
    MPI_Request request;
    int around[2];

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Comm_set_name(half, "half");
    blocking_messages(half, rank / 2, 1 - rank / 2);
    intercommunicators(half);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_excl(all, 1, steps, &last_three);
    if (rank != 0) {
        MPI_Comm_create_group(MPI_COMM_WORLD, last_three, 0, &some);
        MPI_Barrier(some);
        MPI_Comm_free(&some);
    }
    MPI_Comm_create(MPI_COMM_WORLD, last_three, &some);
    MPI_Comm_idup(half, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(copy);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){ SIZE }, ones, 0, &ring);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, around, 1, MPI_INT, ring);
    EXPECT(around[0] == previous && around[1] == next);
}

static void windows(void)
{
    MPI_Group all, origin, target;
    MPI_Win win;
    int *cell, old;

    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Fetch_and_op(ones, &old, MPI_INT, next, 0, MPI_SUM, win);
    MPI_Win_flush(next, win);
    MPI_Win_unlock(next, win);
    EXPECT(old == rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, 1, &previous, &origin);
    MPI_Group_incl(all, 1, &next, &target);
    MPI_Win_post(origin, 0, win);
    MPI_Win_start(target, 0, win);
    MPI_Get(&old, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    EXPECT(old == rank + 1);
    MPI_Win_free(&win);
}

static int last_words(MPI_Comm comm, int key, void *value, void *context)
{
    int got;

    (void)comm, (void)key, (void)value, (void)context;
    MPI_Sendrecv(&rank, 1, MPI_INT, next, 900, &got, 1, MPI_INT, previous, 900, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Bcast(&got, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    static char buffer[4096];
    void *detached;
    int key, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % SIZE;
    previous = (rank + SIZE - 1) % SIZE;
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int round = 0; round < 2; round++) {
        blocking_messages(MPI_COMM_WORLD, rank, rank ^ 1);
        MPI_Barrier(MPI_COMM_WORLD);
        nonblocking_messages();
        persistent_and_cancelled();
        collectives();
        communicators();
        windows();
    }
    MPI_Buffer_detach(&detached, &size);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, last_words, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Finalize();
    return 0;
}
