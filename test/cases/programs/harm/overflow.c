/* A correct job with more requests, sites, threads and extents than a record has room for. */
#include <pthread.h>
#include <string.h>

#include "work.h"

enum {
    MANY = 300,
    REQUESTS = 33000,
    AT_ONCE = 500,
    THREADS = 260,
    FILES = 80,
    PIECES = 220,
    WINDOWS = 110
};

static const char SECRET[] = "the contents of a message";
static pthread_barrier_t all_started;
static int rank;
static long total;

static void add_up(MPI_Comm comm)
{
    long sum;
    MPI_Allreduce(&(long){ rank + 1 }, &sum, 1, MPI_LONG, MPI_SUM, comm);
    total += sum;
}

static void many_communicators_and_types(void)
{
    static MPI_Comm comms[MANY];
    static MPI_Datatype types[MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        MPI_Type_contiguous(i + 1, MPI_CHAR, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    for (int i = MANY - 1; i >= 0; i--) {
        char bytes[MANY] = "";
        add_up(comms[i]);
        MPI_Sendrecv_replace(bytes, 1, types[i], 1 - rank, i, 1 - rank, i, comms[i],
                             MPI_STATUS_IGNORE);
        MPI_Type_free(&types[i]);
        MPI_Comm_free(&comms[i]);
    }
}

static void many_requests(void)
{
    static char received[REQUESTS][sizeof SECRET];
    static MPI_Request requests[2 * REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Recv_init(received[i], sizeof SECRET, MPI_CHAR, i % 2 ? 1 - rank : MPI_ANY_SOURCE, 1,
                      MPI_COMM_WORLD, &requests[2 * i]);
        MPI_Ssend_init(SECRET, sizeof SECRET, MPI_CHAR, 1 - rank, 1, MPI_COMM_WORLD,
                       &requests[2 * i + 1]);
    }
    for (int i = 0; i < 2 * REQUESTS; i += 2 * AT_ONCE) {
        MPI_Startall(2 * AT_ONCE, &requests[i]);
        MPI_Waitall(2 * AT_ONCE, &requests[i], MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < REQUESTS; i++) {
        total += strcmp(received[i], SECRET) == 0;
        MPI_Request_free(&requests[2 * i]);
        MPI_Request_free(&requests[2 * i + 1]);
    }
}

#define TIMES_8(call) call, call, call, call, call, call, call, call
#define TIMES_4096(call) TIMES_8((TIMES_8((TIMES_8((TIMES_8(call)))))))

static void many_sites(void)
{
    (void)(TIMES_4096(MPI_Barrier(MPI_COMM_SELF)), TIMES_4096(MPI_Barrier(MPI_COMM_SELF)));
}

static void *exchange(void *tag)
{
    int number = *(int *)tag;
    MPI_Sendrecv_replace(tag, 1, MPI_INT, 0, number, 0, number, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    pthread_barrier_wait(&all_started);
    return NULL;
}

static void many_threads(void)
{
    pthread_t threads[THREADS];
    int tags[THREADS];
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, exchange, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        total += tags[i];
    }
}

static void many_files(void)
{
    MPI_File files[FILES];
    for (int i = 0; i < FILES; i++) {
        char name[32];
        snprintf(name, sizeof name, "data-%d-%d", rank, i);
        total += MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY,
                               MPI_INFO_NULL, &files[i]);
    }
    for (int i = 0; i < FILES; i++) {
        for (int piece = 0; piece < PIECES; piece++)
            total += MPI_File_write_at(files[i], piece * piece * (MPI_Offset)sizeof SECRET, SECRET,
                                       sizeof SECRET, MPI_CHAR, MPI_STATUS_IGNORE);
        total += MPI_File_close(&files[i]);
    }
}

static void many_epochs(void)
{
    MPI_Win windows[WINDOWS];
    for (int i = 0; i < WINDOWS; i++) {
        void *memory;
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_SELF, &memory, &windows[i]);
        total += MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, windows[i]);
    }
    for (int i = 0; i < WINDOWS; i++) {
        total += MPI_Win_unlock(0, windows[i]);
        MPI_Win_free(&windows[i]);
    }
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    rank = world_rank();
    many_communicators_and_types();
    many_requests();
    many_sites();
    many_threads();
    many_files();
    many_epochs();
    work("after");
    if (rank == 0)
        printf("total %ld\n", total);
    MPI_Finalize();
    return 0;
}
