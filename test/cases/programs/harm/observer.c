/* Prints what a program can see of its own handlers, children and errno. Rank 0 sleeps until the
 * file "go" exists, and the main thread leaves by pthread_exit. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "work.h"

static int rank;
static volatile sig_atomic_t signals_seen;
static sigjmp_buf recovery;
static int errors_seen;

static void show(const char *what, long value)
{
    if (rank == 0)
        printf("%s: %ld\n", what, value);
    fflush(stdout);
}

static void count_signal(int number)
{
    signals_seen++;
    if (number == SIGSEGV)
        siglongjmp(recovery, 1);
}

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    errors_seen++;
}

static void observe_signals(void)
{
    raise(SIGTERM);
    raise(SIGUSR1);
    for (int i = 0; i < 2; i++) {
        if (sigsetjmp(recovery, 1) == 0)
            *(volatile int *)(long)(8 + rank) = 1;
    }
    show("signals handled", signals_seen);

    sigset_t waited;
    sigemptyset(&waited);
    sigaddset(&waited, SIGUSR2);
    int number;
    kill(getpid(), SIGUSR2);
    sigwait(&waited, &number);
    show("signal awaited", number);
}

static int failed_send_class(MPI_Comm comm)
{
    int class;
    MPI_Error_class(MPI_Send(NULL, 0, MPI_INT, 1000, 0, comm), &class);
    return class;
}

static void observe_error_handlers(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_get_errhandler(comm, &handler);
    show("errors are fatal", handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    show("bad rank returned", failed_send_class(comm) == MPI_ERR_RANK);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    show("bad rank handled", failed_send_class(comm) == MPI_ERR_RANK);
    show("handler calls", errors_seen);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);

    errno = EDOM;
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    show("errno", errno);
}

static void leave_child(int way)
{
    if (way == 0)
        _exit(3);
    if (way == 1)
        execlp("sh", "sh", "-c", "exit 4", (char *)NULL);
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}

static void observe_children(void)
{
    for (int way = 0; way < 3; way++) {
        int status;
        pid_t child = fork();
        if (child == 0)
            leave_child(way);
        show("waited for my child", wait(&status) == child);
        show("its status", status);
    }
    show("system", system("exit 5")); /* NOLINT(cert-env33-c) */
    show("other children", wait(NULL));
}

static void observe_sleep(void)
{
    int interruptions = 0;
    while (rank == 0 && access("go", F_OK) != 0)
        interruptions += nanosleep(&(struct timespec){ .tv_nsec = 5000000 }, NULL) != 0;
    show("sleeps interrupted", interruptions);
}

int main(int argc, char **argv)
{
    signal(SIGTERM, count_signal);
    signal(SIGUSR1, count_signal);
    signal(SIGSEGV, count_signal);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    MPI_Init(&argc, &argv);
    rank = world_rank();
    observe_signals();
    observe_error_handlers();
    observe_children();
    observe_sleep();
    work("done");
    MPI_Finalize();
    if (rank == 0)
        printf("flushed at exit\n");
    pthread_exit(NULL);
}
