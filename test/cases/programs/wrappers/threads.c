/* Correct. Threads exchange messages at once, complete each other's requests, and come and go. */
#include <pthread.h>

#include "expect.h"

enum { AT_ONCE = 40, MESSAGES = 10, SHORT_LIVED = 2000, RACERS = 4, LAPS = 3000, BATCH = 3 };

static int peer;
static pthread_barrier_t all_there;

static void *exchange(void *number)
{
    int tag = *(int *)number, got = -1;
    MPI_Request requests[2];

    for (int i = 0; i < MESSAGES; i++) {
        MPI_Irecv(&got, 1, MPI_INT, i % 2 ? peer : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                  &requests[0]);
        MPI_Isend(&tag, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, &requests[1]);
        pthread_barrier_wait(&all_there);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    EXPECT(got == tag);
    return NULL;
}

/* Long enough to go with no lock, while MPI hands each handle from thread to thread. */
static void *race(void *number)
{
    int tag = AT_ONCE + *(int *)number, self = 1 - peer, got[BATCH], index, done = 0;
    MPI_Request requests[2 * BATCH];

    for (int lap = 0; lap < LAPS; lap++) {
        for (int i = 0; i < BATCH; i++) {
            MPI_Irecv(&got[i], 1, MPI_INT, i ? self : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                      &requests[i]);
            MPI_Issend(&tag, 1, MPI_INT, self, tag, MPI_COMM_WORLD, &requests[BATCH + i]);
        }
        MPI_Waitany(2 * BATCH, requests, &index, MPI_STATUS_IGNORE);
        MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
        MPI_Waitall(2 * BATCH, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void *complete(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[AT_ONCE];
    int level, rank, tags[AT_ONCE], got;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    EXPECT(level == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    pthread_barrier_init(&all_there, NULL, AT_ONCE);
    for (int i = 0; i < AT_ONCE; i++) {
        tags[i] = i;
        if (i > 0)
            pthread_create(&threads[i], NULL, exchange, &tags[i]);
    }
    exchange(&tags[0]);
    for (int i = 1; i < AT_ONCE; i++)
        pthread_join(threads[i], NULL);
    for (int i = 1; i < RACERS; i++)
        pthread_create(&threads[i], NULL, race, &tags[i]);
    race(&tags[0]);
    for (int i = 1; i < RACERS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SHORT_LIVED; i++) {
        MPI_Request request;

        MPI_Irecv(&got, 1, MPI_INT, 0, i, MPI_COMM_SELF, &request);
        MPI_Send(&i, 1, MPI_INT, 0, i, MPI_COMM_SELF);
        pthread_create(&threads[0], NULL, complete, &request);
        pthread_join(threads[0], NULL);
    }
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 4; i++) {
        int value = i;

        MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, i, peer, i, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
