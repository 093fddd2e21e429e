#include "files/alone.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "system/signal_stack.h"

enum { WAIT_SECONDS = 1 };

_Thread_local bool alone_now __attribute__((tls_model("initial-exec")));
static pid_t process;

void alone_start(void)
{
    process = getpid();
}

bool alone_is_rank(void)
{
    return getpid() == process;
}

void alone_run(void (*work)(const void *argument), const void *argument)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct spare_stack stack;
    static _Atomic bool is_stuck; /* on storage, perhaps for good: no other thread waits twice */
    sigset_t blocked, before;
    struct timespec deadline;
    int cancel_state;

    if (alone_now || !alone_is_rank())
        return;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS); /* it mends a truncated record */
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += is_stuck ? 0 : WAIT_SECONDS;
    if (pthread_mutex_timedlock(&lock, &deadline) == 0) {
        alone_now = true;
        signal_stack_call(&stack, work, argument);
        alone_now = false;
        is_stuck = false;
        pthread_mutex_unlock(&lock);
    } else {
        is_stuck = true;
    }
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
