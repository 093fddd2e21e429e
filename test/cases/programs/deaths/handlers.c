/* A program with signal handlers of its own. The argument says what becomes of it. */
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sigjmp_buf recovery;
static volatile sig_atomic_t expected;
static volatile sig_atomic_t requests;
static struct sigaction before_ours;

static void on_fault(int signal)
{
    if (expected)
        siglongjmp(recovery, 1);
    MPI_Abort(MPI_COMM_WORLD, signal);
}

static void on_request(int signal, siginfo_t *info, void *context)
{
    (void)context;
    requests += info->si_signo == signal && info->si_pid == getpid();
}

static void on_late_request(int signal)
{
    requests++;
    if (before_ours.sa_handler != SIG_DFL && before_ours.sa_handler != SIG_IGN)
        before_ours.sa_handler(signal);
}

static void probe_memory(void)
{
    volatile int *volatile nowhere = NULL;
    expected = 1;
    if (sigsetjmp(recovery, 1) == 0)
        *nowhere = 1;
    expected = 0;
}

static void take_requests(void)
{
    raise(SIGTERM);
    raise(SIGTERM);
    sigaction(SIGHUP, &(struct sigaction){ .sa_handler = on_late_request }, &before_ours);
    raise(SIGHUP);
    raise(SIGINT);
    printf("%d requests\n", (int)requests);
}

int main(int argc, char **argv)
{
    sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
    sigaction(SIGTERM, &(struct sigaction){ .sa_sigaction = on_request, .sa_flags = SA_SIGINFO },
              NULL);
    signal(SIGINT, SIG_IGN);
    MPI_Init(&argc, &argv);
    probe_memory();
    take_requests();
    if (strcmp(argv[1], "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 4); /* at: abort */
    if (strcmp(argv[1], "crash") == 0) {
        volatile int *volatile nowhere = NULL;
        *nowhere = 2; /* at: crash */
    }
    MPI_Finalize();
    return 0;
}
