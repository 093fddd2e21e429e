/* Rank 1 stays away from MPI in various ways, while the others wait for it. */
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile double residual = 1;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void never_converges(void)
{
    while (rank == 1 && residual > 0) /* @ never_converges */
        continue;                     /* @ never_converges */
    MPI_Barrier(WORLD);
}

static void endless_operator(void *a, void *b, int *count, MPI_Datatype *type)
{
    (void)a, (void)b, (void)count, (void)type;
    while (residual > 0) /* @ loops_in_an_operator */
        continue;        /* @ loops_in_an_operator */
}

static void loops_in_an_operator(void)
{
    MPI_Op op;
    MPI_Op_create(endless_operator, 1, &op);
    int total;
    MPI_Reduce(&rank, &total, 1, MPI_INT, op, 1, WORLD);
    MPI_Barrier(WORLD);
}

static void reads_a_silent_pipe(void)
{
    char byte;
    if (rank == 1 && mkfifo("silent.fifo", 0600) == 0)
        residual = (double)read(open("silent.fifo", O_RDWR), &byte, 1); /* @ reads_a_silent_pipe */
    MPI_Barrier(WORLD);
}

static void reads_standard_input(void)
{
    int ends[2];
    char byte;
    if (rank == 1 && pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO)
        residual = (double)read(STDIN_FILENO, &byte, 1); /* @ reads_standard_input */
    MPI_Barrier(WORLD);
}

static void pauses(void)
{
    if (rank == 1)
        pause(); /* @ pauses */
    MPI_Barrier(WORLD);
}

static void await_go(void)
{
    while (access("go", F_OK) != 0)
        usleep(50000); /* @ await_go */
}

static void sleeps_before_finalize(void)
{
    if (rank == 1)
        await_go();
}

static void stops(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1)
        raise(SIGSTOP);
    MPI_Barrier(WORLD);
}

static void *keep_mutex(void *locked)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(locked);
    await_go();
    return NULL;
}

static void waits_for_a_mutex(void)
{
    pthread_t thread;
    pthread_barrier_t locked;
    if (rank == 1) {
        pthread_barrier_init(&locked, NULL, 2);
        pthread_create(&thread, NULL, keep_mutex, &locked);
        pthread_barrier_wait(&locked);
        pthread_mutex_lock(&mutex); /* @ waits_for_a_mutex */
    }
    MPI_Barrier(WORLD);
}

static void *send_on_go(void *unused)
{
    await_go();
    MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    return unused;
}

/* Correct: it looks like a cycle until a second thread sends. */
static void rescued_by_a_thread(void)
{
    pthread_t thread;
    if (rank == 1)
        pthread_create(&thread, NULL, send_on_go, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        pthread_join(thread, NULL);
    else
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(never_converges),
        SCENARIO(loops_in_an_operator),
        SCENARIO(reads_a_silent_pipe),
        SCENARIO(sleeps_before_finalize),
        SCENARIO(reads_standard_input),
        SCENARIO(pauses),
        SCENARIO(stops),
        SCENARIO(waits_for_a_mutex),
        SCENARIO(rescued_by_a_thread),
        { 0 },
    };
    return run_scenario(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
