/* Ranks that wait for themselves, and have something of their own that may or may not end it. */
#include "scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { HOUR = 3600 };

static sigjmp_buf woken;
static sem_t never_posted;

static void give_up(int signal)
{
    siglongjmp(woken, signal);
}

static void wait_for_self(void)
{
    if (!sigsetjmp(woken, 1))
        MPI_Probe(rank, 0, WORLD, MPI_STATUS_IGNORE); /* @ wait_for_self */
}

static void *wait_an_hour(void *timed)
{
    struct timespec limit = { .tv_sec = time(NULL) + HOUR };
    if (timed)
        sem_timedwait(&never_posted, &limit);
    else
        sem_wait(&never_posted);
    return NULL;
}

static void start_thread(int timed)
{
    pthread_t thread;
    sem_init(&never_posted, 0, 0);
    pthread_create(&thread, NULL, wait_an_hour, timed ? &never_posted : NULL);
}

static void start_timer(struct sigevent event, int seconds)
{
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = seconds }, NULL);
}

static void start_child(int stays)
{
    if (fork() == 0) {
        sleep(stays ? HOUR : 0);
        _exit(0);
    }
}

static void limit_cpu(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_CPU, &limit);
    limit.rlim_cur = HOUR;
    setrlimit(RLIMIT_CPU, &limit);
}

static void do_nothing(union sigval unused)
{
    (void)unused;
}

/* Each rank has another. */
static void all_may_be_woken(void)
{
    static const int signals[] = { SIGALRM, SIGVTALRM, SIGUSR1, SIGXCPU, SIGCHLD, SIGUSR2, SIGIO };
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
    if (rank < 7)
        signal(signals[rank], give_up);
    if (rank == 0) {
        alarm(HOUR);
    } else if (rank == 1) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = HOUR }, NULL);
    } else if (rank == 2) {
        start_timer(event, 0);
        start_timer(event, HOUR);
        start_timer(event, 0);
    } else if (rank == 3) {
        limit_cpu();
    } else if (rank == 4) {
        start_child(1);
    } else if (rank == 5) {
        start_thread(1);
    } else if (rank == 7) {
        event.sigev_notify = SIGEV_THREAD;
        event.sigev_notify_function = do_nothing;
        start_timer(event, HOUR);
    }
    MPI_Barrier(WORLD);
    wait_for_self();
}

/* Rank 0 has the handlers and nothing to send their signals; rank 1 has no handlers. */
static void none_can_be_woken(void)
{
    if (rank == 0) {
        start_child(0);
        signal(SIGALRM, give_up);
        signal(SIGXCPU, give_up);
        start_timer((struct sigevent){ .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM }, 0);
        start_timer((struct sigevent){ .sigev_notify = SIGEV_NONE, .sigev_signo = SIGALRM }, HOUR);
    } else {
        alarm(HOUR);
        limit_cpu();
        start_child(1);
    }
    start_thread(rank);
    MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE); /* @ none_can_be_woken */
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(all_may_be_woken),
        SCENARIO(none_can_be_woken),
        { 0 },
    };
    return run_scenario(argc, argv, MPI_THREAD_FUNNELED, scenarios);
}
