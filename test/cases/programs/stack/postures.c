/* Each rank stalls in a way of its own, until a line is written to the FIFO "release". */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READER, WAITER, POLLER, SPINNER, LOCKED_OUT, RANKS };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_locked;
static int values[3];

static void read_release(void)
{
    char byte;
    int fifo = open("release", O_RDWR);

    if (read(fifo, &byte, 1) != 1)
        MPI_Abort(MPI_COMM_WORLD, 1);
    unlink("release");
    for (int rank = WAITER; rank < RANKS; rank++)
        MPI_Send(values, 1, MPI_INT, rank, 5, MPI_COMM_WORLD);
    MPI_Send(values, 1, MPI_INT, WAITER, 6, MPI_COMM_WORLD);
    MPI_Send(values, 1, MPI_INT, WAITER, 7, MPI_COMM_WORLD);
}

static void wait_for_two(void)
{
    MPI_Request requests[3];

    for (int i = 0; i < 3; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, READER, 5 + i, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
}

static void poll_slowly(void)
{
    MPI_Request request;

    MPI_Irecv(values, 1, MPI_INT, READER, 5, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(10000))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void receive_release(void)
{
    MPI_Recv(values, 1, MPI_INT, READER, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void spin(void)
{
    while (access("release", F_OK) == 0)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    receive_release();
}

static void *hold_lock(void *unused)
{
    sigset_t all;

    /* As many programs' threads do. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_mutex_lock(&lock);
    is_locked = 1;
    receive_release();
    pthread_mutex_unlock(&lock);
    return unused;
}

static void want_lock(void)
{
    pthread_t holder;

    pthread_create(&holder, NULL, hold_lock, NULL);
    while (!is_locked)
        usleep(100);
    pthread_mutex_lock(&lock);
    pthread_join(holder, NULL);
}

int main(int argc, char **argv)
{
    static void (*const parts[])(void) = { read_release, wait_for_two, poll_slowly, spin,
                                           want_lock };
    int rank, level;

    mkfifo("release", 0600);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    parts[rank]();
    MPI_Finalize();
    return 0;
}
