/* Rows of polls, and of long arrays of requests. */
#include "work.h"

#include <string.h>

static int flag, found, indices[MANY];

static void empty_test(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Test(&requests[0], &flag, MPI_STATUS_IGNORE);
}

static void empty_iprobe(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Iprobe(peer, NEVER_SENT, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static void test_and_iprobe(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++) {
        mpi->Test(&requests[0], &flag, MPI_STATUS_IGNORE);
        mpi->Iprobe(peer, NEVER_SENT, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
}

static void testany_testall(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++) {
        mpi->Testany(work->size, requests, &found, &flag, MPI_STATUS_IGNORE);
        mpi->Testall(work->size, requests, &flag, MPI_STATUSES_IGNORE);
    }
}

static void testsome_in_turn(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Testsome(work->size, requests + (i % 2 ? work->size : 0), &found, indices,
                      MPI_STATUSES_IGNORE);
}

/* A round is one request. The array is closed up after each. */
static void drain(const struct calls *mpi, const struct work *work)
{
    for (int done = 0; done < work->rounds; done += work->size) {
        for (int i = 0; i < work->size; i++)
            mpi->Irecv(&in[i], 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[i]);
        for (int i = 0; i < work->size; i++)
            mpi->Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
        for (int left = work->size; left > 0; left--) {
            mpi->Waitany(left, requests, &found, MPI_STATUS_IGNORE);
            memmove(&requests[found], &requests[found + 1],
                    (size_t)(left - 1 - found) * sizeof(MPI_Request));
        }
    }
}

static void post_and_wait(const struct calls *mpi, const struct work *work)
{
    for (int round = 0; round < work->rounds; round++) {
        for (int i = 0; i < work->size; i++)
            mpi->Irecv(&in[i], 1, MPI_DOUBLE, peer, i, MPI_COMM_WORLD, &requests[i]);
        for (int i = 0; i < work->size; i++)
            mpi->Isend(&out, 1, MPI_DOUBLE, peer, i, MPI_COMM_WORLD, &requests[work->size + i]);
        mpi->Waitall(2 * work->size, requests, MPI_STATUSES_IGNORE);
    }
}

const struct work request_works[] = {
    { "empty Test", empty_test, 10000, 0, 1 },
    { "empty Iprobe", empty_iprobe, 10000, 0, 0 },
    { "empty Test and Iprobe in turn", test_and_iprobe, 5000, 0, 1 },
    { "1,000 Irecv, 1,000 Isend, Waitall", post_and_wait, 4, 1000, 0 },
    { "Waitany, closing up 1,000", drain, 2000, 1000, 0 },
    { "Testany and Testall on 1,000", testany_testall, 100, 1000, 1000 },
    { "Testsome on two arrays of 1,000", testsome_in_turn, 200, 1000, 2000 },
    { "Waitany, closing up 10,000", drain, MANY, MANY, 0 },
    { "Testany and Testall on 10,000", testany_testall, 10, MANY, MANY },
    { "Testsome on two arrays of 10,000", testsome_in_turn, 20, MANY, 2 * MANY },
    { 0 },
};
