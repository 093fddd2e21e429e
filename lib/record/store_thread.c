#include "record/store_thread.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "record/descriptors.h"
#include "record/doze.h"
#include "record/own_thread.h"
#include "record/store.h"

enum {
    SLICE_MS = 100,
    PERIOD_MIN_MS = 45000,
    PERIOD_JITTER_MS = 14000,
    CHILD_STACK_BYTES = 128 * 1024,
};

static struct {
    void (*work)(unsigned tasks);
    void (*on_silence)(void);
    pthread_t handle;
    _Atomic pid_t process; /* 0 when there is no thread */
    _Atomic pid_t id;
    atomic_uint tasks;
    atomic_uint asked; /* the number of the latest request, */
    atomic_uint done;  /* and of the latest one that was served */
    atomic_bool silent;
    atomic_bool was_silent;
    bool has_own_descriptors;
} thread;

/* The jitter spreads a large job's writes over time. */
static int64_t next_period_end(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return doze_now_ms() + PERIOD_MIN_MS + now.tv_nsec % PERIOD_JITTER_MS;
}

static void *serve(void *unused)
{
    atomic_store(&thread.id, (pid_t)syscall(SYS_gettid));
    thread.has_own_descriptors = descriptors_leave_behind();
    int64_t period_end = next_period_end();
    for (unsigned tasks = 0; !(tasks & STORE_TASK_RETIRE);) {
        unsigned asked = atomic_load(&thread.asked);
        int64_t left = period_end - doze_now_ms();
        if (asked == atomic_load(&thread.done) && left > 0) {
            doze_while(&thread.asked, asked, left);
            continue;
        }
        tasks = atomic_exchange(&thread.tasks, 0) | (left > 0 ? 0 : STORE_TASK_STATE);
        if (tasks & STORE_TASK_STATE)
            period_end = next_period_end();
        thread.work(tasks);
        atomic_store(&thread.silent, false);
        /* After the last round, later requests count as served too. */
        atomic_store(&thread.done, tasks & STORE_TASK_RETIRE ? asked + INT_MAX / 2 : asked);
        doze_wake_all(&thread.done);
    }
    return unused;
}

int store_thread_start(void (*work)(unsigned tasks), void (*on_silence)(void))
{
    thread.work = work;
    thread.on_silence = on_silence;
    int error = own_thread_start(&thread.handle, STORE_THREAD_NAME, serve);
    if (!error)
        atomic_store(&thread.process, getpid());
    return error;
}

static unsigned post(unsigned tasks)
{
    atomic_fetch_or(&thread.tasks, tasks);
    unsigned number = atomic_fetch_add(&thread.asked, 1) + 1;
    doze_wake_all(&thread.asked);
    return number;
}

static bool is_running(void)
{
    return atomic_load(&thread.process) == getpid();
}

void store_thread_ask(unsigned tasks)
{
    int saved = errno;
    if (is_running())
        post(tasks);
    errno = saved;
}

/* Patience is spent in slices, so that time under SIGSTOP or a debugger counts as one. */
static bool await(unsigned number)
{
    int64_t patience = STORE_PATIENCE_SECONDS * 1000;
    while (patience > 0 && !atomic_load(&thread.silent)) {
        unsigned done = atomic_load(&thread.done);
        if ((int)(done - number) >= 0)
            return true;
        int64_t before = doze_now_ms();
        doze_while(&thread.done, done, SLICE_MS);
        int64_t spent = doze_now_ms() - before;
        patience -= spent < SLICE_MS ? spent : SLICE_MS;
    }
    if (patience <= 0)
        atomic_store(&thread.silent, true);
    if (!atomic_exchange(&thread.was_silent, true))
        thread.on_silence();
    return false;
}

bool store_thread_wait(unsigned tasks)
{
    int saved = errno;
    bool served = is_running() && await(post(tasks));
    errno = saved;
    return served;
}

bool store_thread_is_answering(void)
{
    return is_running() && !atomic_load(&thread.silent);
}

void store_thread_retire(void)
{
    bool retired = store_thread_wait(STORE_TASK_STATE | STORE_TASK_RETIRE);
    atomic_store(&thread.process, 0);
    if (retired)
        pthread_join(thread.handle, NULL);
}

pid_t store_thread_id(void)
{
    return is_running() ? atomic_load(&thread.id) : 0;
}

struct errand {
    int (*step)(void);
    int result;
};

static int run_errand(void *argument)
{
    struct errand *errand = argument;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A launcher waits for the end of the rank's standard error. */
    descriptors_close_all();
    errand->result = errand->step();
    return 0;
}

int store_thread_run_apart(int (*step)(void))
{
    static _Alignas(64) char stack[CHILD_STACK_BYTES];
    static int allowed = -1;
    /* Valgrind would give the child a copy of the memory. */
    if (allowed < 0)
        allowed = thread.has_own_descriptors && !own_thread_is_under_valgrind();

    /* With no exit signal, the program gets no SIGCHLD and its wait() does not see the child. */
    struct errand errand = { step, EINTR };
    pid_t child =
        allowed ? clone(run_errand, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &errand) : -1;
    if (child < 0)
        return step();
    waitpid(child, NULL, __WCLONE);
    return errand.result;
}
