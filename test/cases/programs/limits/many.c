/* Much of one thing, and then a fault. The second argument says how much. */
#include <pthread.h>
#include <stdlib.h>

#include "hangs/scenario.h"

enum { MOST = 70000, ODD_ONE = 7 };

static int count;
static int in[MOST], out[MOST];
static MPI_Comm comms[MOST];
static MPI_Request requests[2 * MOST];

static void make_communicators(void)
{
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
}

static void sum_or_not(MPI_Comm comm, int is_wrong)
{
    if (is_wrong)
        MPI_Barrier(comm); /* @ barrier */
    else
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, comm);
}

static void wrong_tag_on(MPI_Comm comm)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 41, comm);
    else if (rank == 1)
        MPI_Recv(in, 1, MPI_INT, 0, 42, comm, MPI_STATUS_IGNORE); /* @ wrong_tag */
    MPI_Barrier(WORLD);
}

static void communicators_mismatch(void)
{
    make_communicators();
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < count; i++)
            sum_or_not(comms[i], rank == 1 && round == 2 && i == count - ODD_ONE);
}

/* Other messages are on their way too, and only their sum is on record. */
static void communicators_wrong_tag(void)
{
    make_communicators();
    for (int i = 0; i < 40 && rank < 2; i++) {
        if (rank == 0)
            MPI_Send(out, 1, MPI_INT, 1, 1000 + i * i, comms[i % 2]);
        else if (i % 16 != 1)
            MPI_Recv(in, 1, MPI_INT, 0, 1000 + i * i, comms[i % 2], MPI_STATUS_IGNORE);
    }
    wrong_tag_on(comms[count - 1]);
}

/* A sender need not wait, so the difference lies many collectives back when the job ends. */
static void communicators_old_mismatch(void)
{
    make_communicators();
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < count; i++) {
            if (round == 2 && i == ODD_ONE && rank == 1)
                MPI_Bcast(in, 1, MPI_INT, 1, comms[i]); /* @ own_root */
            else
                MPI_Bcast(in, 1, MPI_INT, 0, comms[i]);
        }
    }
}

static void communicators_leaked(void)
{
    MPI_Comm comm = WORLD;
    for (int i = 0; i < count; i++) {
        MPI_Comm_split(WORLD, 0, rank, &comm);
        sum_or_not(comm, 0);
    }
    sum_or_not(comm, rank == 1);
}

static int tag_of(int index)
{
    return 3 * index + index % 2;
}

static void exchange(int wrong_by, int skipped)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(in + i, 1, MPI_INT, 1 - rank, tag_of(i), WORLD, &requests[i]); /* @ posted */
    for (int i = 0; i < count; i++) {
        int is_odd = i == count - ODD_ONE;
        requests[count + i] = MPI_REQUEST_NULL;
        if (!is_odd || !skipped)
            MPI_Isend(out, 1, MPI_INT, 1 - rank, tag_of(i) + is_odd * wrong_by, WORLD,
                      &requests[count + i]);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE); /* @ waitall */
    MPI_Barrier(WORLD);
}

static void requests_wrong_tag(void)
{
    exchange(rank == 0, 0);
}

static void requests_send_skipped(void)
{
    exchange(0, rank == 0);
}

/* Ranks 0 and 1 wait for each other, and rank 2 for them. */
static void requests_cycle(void)
{
    for (int i = 0; i < count && rank < 2; i++)
        MPI_Irecv(in + i, 1, MPI_INT, 1 - rank, i % 30000, WORLD, &requests[i]);
    if (rank < 2)
        MPI_Wait(&requests[count - 1], MPI_STATUS_IGNORE); /* @ wait_for_last */
    MPI_Barrier(WORLD);
}

#define TIMES_2(calls) calls calls
#define TIMES_8(calls) TIMES_2(TIMES_2(TIMES_2(calls)))
#define TIMES_2048(calls) TIMES_2(TIMES_2(TIMES_8(TIMES_8(TIMES_8(calls)))))

/* NOLINTNEXTLINE(readability-function-size): each statement is a site */
static void sites(void)
{
    TIMES_2048(
        MPI_Sendrecv(out, 1, MPI_INT, rank, 1, in, 1, MPI_INT, rank, 1, WORLD, MPI_STATUS_IGNORE);)
    wrong_tag_on(WORLD);
}

/* The ranks write over each other in one early file. */
static void files(void)
{
    for (int i = 0; i < count; i++) {
        char name[32];
        MPI_File file;
        snprintf(name, sizeof name, "step-%d", i);
        MPI_File_open(WORLD, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
        MPI_File_write_at(file, i == ODD_ONE ? 0 : rank * 4, &rank, 1, MPI_INT, /* @ write */
                          MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
}

static void *receive_first(void *slot)
{
    int tag = (int)((int *)slot - in);
    MPI_Recv(slot, 1, MPI_INT, 1 - rank, tag, WORLD, MPI_STATUS_IGNORE); /* @ receive_first */
    MPI_Send(out, 1, MPI_INT, 1 - rank, tag, WORLD);
    return NULL;
}

static void threads(void)
{
    pthread_t thread;
    for (int i = 1; i < count; i++)
        pthread_create(&thread, NULL, receive_first, in + i);
    receive_first(in);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(communicators_mismatch),
        SCENARIO(communicators_wrong_tag),
        SCENARIO(communicators_old_mismatch),
        SCENARIO(communicators_leaked),
        SCENARIO(requests_wrong_tag),
        SCENARIO(requests_send_skipped),
        SCENARIO(requests_cycle),
        SCENARIO(sites),
        SCENARIO(files),
        SCENARIO(threads),
        { 0 },
    };
    count = argc > 2 ? atoi(argv[2]) : 0;
    int threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
    return run_scenario(argc, argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, scenarios);
}
