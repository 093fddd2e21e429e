/* faults SCENARIO: on two ranks, rank 1 goes wrong three calls deep. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static int rank;
static int *volatile nowhere;

static OWN_FRAME void store(void)
{
    *nowhere = 1; /* segfault */
}

static OWN_FRAME void call_nowhere(void)
{
    static void (*volatile function)(void);
    function(); /* wild-call */
    KEEP_FRAME();
}

static OWN_FRAME void recurse(void)
{
    static void (*volatile again)(void) = recurse;
    volatile char room[4096];
    room[0] = 1;
    again(); /* overflow */
    room[1] = room[0];
}

static OWN_FRAME void lock_twice(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex); /* mutex */
    KEEP_FRAME();
}

/* syscall() keeps its return address in a register, which the kernel does not show. */
static OWN_FRAME void sleep_in_leaf(void)
{
    syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0); /* leaf */
    KEEP_FRAME();
}

static OWN_FRAME void spin(void)
{
    static volatile int done;
    while (!done) { /* spin */
    }
}

static void on_signal(int number)
{
    sleep((unsigned)number * 1000); /* handler */
    KEEP_FRAME();
}

static OWN_FRAME void sleep_in_handler(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    KEEP_FRAME();
}

static OWN_FRAME void sum(int count)
{
    volatile double large[8192 + count];
    double total = 0;
    large[0] = 0;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    large[1] = large[0] + total;
}

static OWN_FRAME void print_norm(void)
{
    sum(1); /* extra */
    KEEP_FRAME();
}

static const struct {
    const char *name;
    void (*act)(void);
} SCENARIOS[] = {
    { "segfault", store },   { "wild-call", call_nowhere }, { "overflow", recurse },
    { "mutex", lock_twice }, { "leaf", sleep_in_leaf },     { "handler", sleep_in_handler },
    { "spin", spin },        { "extra", print_norm },
};

static OWN_FRAME void step(const char *scenario)
{
    for (size_t i = 0; rank == 1 && i < sizeof SCENARIOS / sizeof *SCENARIOS; i++)
        if (strcmp(scenario, SCENARIOS[i].name) == 0)
            SCENARIOS[i].act();
    for (int i = 0; i < 3; i++)
        sum(2);
    MPI_Barrier(MPI_COMM_WORLD);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    step(argv[1]);
    return MPI_Finalize();
}
