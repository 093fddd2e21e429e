/* Rank 1, or the only rank, ends in the way that the argument names, while the others wait in a
 * barrier. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static volatile int zero;

static void null_pointer(void)
{
    volatile int *volatile nowhere = NULL;
    zero = *nowhere; /* at: null-pointer */
}

static void failed_check(void)
{
    abort(); /* at: failed-check */
}

static int descend(int level)
{
    return zero ? level : descend(level + 1) + 1; /* at: recursion */
}

static void recursion(void)
{
    struct rlimit limit = { 2 * MIB, 2 * MIB };
    setrlimit(RLIMIT_STACK, &limit);
    descend(0);
}

static void *overflow(void *unused)
{
    descend(0);
    return unused;
}

static void thread_overflow(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MIB);
    pthread_create(&thread, &attributes, overflow, NULL);
    pthread_join(thread, NULL);
}

static void bad_input(void)
{
    MPI_Abort(MPI_COMM_WORLD, 9); /* at: mpi-abort */
}

static void bad_rank(void)
{
    int value = 0;
    MPI_Send(&value, 1, MPI_INT, 77, 5, MPI_COMM_WORLD); /* at: bad-rank */
}

static void bad_buffer(void)
{
    double numbers[100] = { 0 };
    MPI_Allreduce(numbers, (void *)8, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF); /* at: bad-buffer */
}

static void early_exit(void)
{
    exit(3); /* at: early-exit */
}

static void quiet_exit(void)
{
    _exit(0); /* at: quiet-exit */
}

/* Busy for a few ticks first, or a buffered state would still show a slow MPI_Init. */
static void sigkill(void)
{
    for (double until = MPI_Wtime() + 0.3; MPI_Wtime() < until;)
        MPI_Barrier(MPI_COMM_SELF); /* at: sigkill */
    raise(SIGKILL);
}

static void cpu_limit(void)
{
    struct rlimit limit = { 1, 60 };
    setrlimit(RLIMIT_CPU, &limit);
    while (!zero) /* at: cpu-limit */
        continue;
}

/* A gibibyte at most, so that it is harmless where no limit stops it. */
static void leak(void)
{
    static char *volatile kept;
    for (int step = 0; step < 256; step++) {
        kept = memset(malloc(4 * MIB), 1, 4 * MIB);
        MPI_Barrier(MPI_COMM_SELF); /* at: leak */
        usleep(10000);
    }
    free(kept);
}

static void wait_for_ever(void)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static const struct {
    const char *name;
    void (*die)(void);
} deaths[] = {
    { "null-pointer", null_pointer },   { "failed-check", failed_check },
    { "recursion", recursion },         { "thread-overflow", thread_overflow },
    { "mpi-abort", bad_input },         { "bad-rank", bad_rank },
    { "bad-buffer", bad_buffer },       { "early-exit", early_exit },
    { "quiet-exit", quiet_exit },       { "sigkill", sigkill },
    { "cpu-limit", cpu_limit },         { "leak", leak },
    { "wait-for-ever", wait_for_ever },
};

int main(int argc, char **argv)
{
    int rank;
    int size;
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    for (size_t i = 0; (rank == 1 || size == 1) && i < sizeof deaths / sizeof *deaths; i++) {
        if (strcmp(argv[1], deaths[i].name) == 0)
            deaths[i].die();
    }
    MPI_Barrier(MPI_COMM_WORLD); /* at: waiting */
    MPI_Finalize();
    if (rank == 1 && strcmp(argv[1], "late-call") == 0)
        MPI_Barrier(MPI_COMM_WORLD); /* at: late-call */
    return 0;
}
