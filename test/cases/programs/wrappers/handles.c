/* Correct. MPI gives these requests one handle between them, or changes their handles. */
#include <pthread.h>
#include <stdlib.h>

#include "expect.h"

enum { SMALL = 3, ROUNDS = 4, LARGE = 1 << 18 };
static char data[LARGE];

static void *join(void *unused)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return unused;
}

static void send_small(int other)
{
    int out[SMALL] = { 0 }, in[SMALL], done;
    MPI_Request requests[2 * SMALL];

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < SMALL; i++) {
            MPI_Irecv(&in[i], 1, MPI_INT, other, i, MPI_COMM_WORLD, &requests[i]);
            MPI_Isend(&out[i], 1, MPI_INT, other, i, MPI_COMM_WORLD, &requests[SMALL + i]);
        }
        MPI_Testall(2 * SMALL, requests, &done, MPI_STATUSES_IGNORE);
        MPI_Waitall(2 * SMALL, requests, MPI_STATUSES_IGNORE);
    }
}

/* The receiver takes nothing until every round has been started. */
static void restart_buffered(int rank)
{
    int room = 2 * ROUNDS * (LARGE + MPI_BSEND_OVERHEAD);
    void *buffer = malloc(room);
    MPI_Request requests[2];

    MPI_Buffer_attach(buffer, room);
    for (int i = 0; i < 2; i++)
        MPI_Bsend_init(data, LARGE, MPI_CHAR, 1, i, MPI_COMM_WORLD, &requests[i]);
    for (int round = 0; rank == 0 && round < ROUNDS; round++) {
        if (round % 2) {
            MPI_Start(&requests[0]);
            MPI_Start(&requests[1]);
        } else {
            MPI_Startall(2, requests);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 1 && i < 2 * ROUNDS; i++)
        MPI_Recv(data, LARGE, MPI_CHAR, 0, i % 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Buffer_detach(&buffer, &room);
    free(buffer);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int rank, level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        pthread_create(&thread, NULL, join, NULL);
        pthread_join(thread, NULL);
    } else {
        join(NULL);
    }
    send_small(1 - rank);
    restart_buffered(rank);
    MPI_Finalize();
    return 0;
}
