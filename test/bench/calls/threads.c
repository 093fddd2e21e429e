/* Rows of one rank under MPI_THREAD_MULTIPLE, whose threads each exchange messages with it. */
#include "work.h"

#include <pthread.h>

enum { THREADS = 2 };

static struct part {
    _Alignas(64) const struct calls *mpi;
    int rounds;
    MPI_Comm comm;
} parts[THREADS];

static void *exchange(void *argument)
{
    const struct part *part = argument;
    MPI_Request pair[2];
    double sent = 0, received;

    for (int i = 0; i < part->rounds; i++) {
        part->mpi->Irecv(&received, 1, MPI_DOUBLE, 0, 0, part->comm, &pair[0]);
        part->mpi->Isend(&sent, 1, MPI_DOUBLE, 0, 0, part->comm, &pair[1]);
        part->mpi->Waitall(2, pair, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void exchange_in_threads(const struct calls *mpi, const struct work *work)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < work->size; i++) {
        if (!parts[i].mpi)
            MPI_Comm_dup(MPI_COMM_WORLD, &parts[i].comm);
        parts[i].mpi = mpi;
        parts[i].rounds = work->rounds;
    }
    for (int i = 1; i < work->size; i++)
        pthread_create(&threads[i], NULL, exchange, &parts[i]);
    exchange(&parts[0]);
    for (int i = 1; i < work->size; i++)
        pthread_join(threads[i], NULL);
}

const struct work thread_works[] = {
    { "one thread exchanging", exchange_in_threads, 2000, 1, 0 },
    { "two threads exchanging", exchange_in_threads, 10000, THREADS, 0 },
    { "one thread exchanging, after two have", exchange_in_threads, 2000, 1, 0 },
    { 0 },
};
