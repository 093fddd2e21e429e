/* A crash or a failed exit before MPI_Init, in a process that is linked to MPI and has a rank from
 * a launcher. Until then it has no back end, file or thread of ours. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "front/actions.h"
#include "front/front.h"
#include "front/threads.h"
#include "options/launch.h"
#include "options/off.h"

enum {
    RECORDING_STACK_BYTES = 1024 * 1024,
    RECORDING_SECONDS = 5,
    HANDLED_FAULTS_MAX = 16, /* a runtime that faults by design is then left to it */
    SIGNAL_FRAME_BYTES = 1024,
};

/* Unlike dlsym, a weak reference leaves nothing for the program's dlerror to find. */
extern int PMPI_Initialized(int *flag) __attribute__((weak));

/* The latest fault that went to a handler. Fortran's runtimes print a backtrace there, and then
 * raise the signal again or exit. */
static struct {
    pid_t tid;
    struct signal_seen seen;
    siginfo_t info;
    ucontext_t context;
} handled;

static const struct early_output *output;
static pid_t rank_process;

/* A rank's own children inherit its variables. */
static bool descends_from_rank(void)
{
    bool found = false;

    for (int pid = getppid(); pid > 1 && !found;) {
        char path[64], line[PATH_MAX];

        snprintf(path, sizeof path, "/proc/%d/maps", pid);
        FILE *file = fopen(path, "r");
        while (file && !found && fgets(line, sizeof line, file))
            found = strstr(line, "/mpiwhy/backend-");
        if (file)
            fclose(file);
        snprintf(path, sizeof path, "/proc/%d/status", pid);
        file = fopen(path, "r");
        pid = 0;
        while (file && fgets(line, sizeof line, file))
            if (strncmp(line, "PPid:", 5) == 0)
                pid = (int)strtol(line + 5, NULL, 10);
        if (file)
            fclose(file);
    }
    return found;
}

static int record_in_copy(void *argument)
{
    struct signal_seen seen = *(const struct signal_seen *)argument;
    sigset_t alarm_only;

    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    signal(SIGALRM, SIG_DFL);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(RECORDING_SECONDS);
    seen.is_handled = false; /* it is known to be fatal */
    if (!descends_from_rank()) {
        front_connect(EXPORT_Init, PREFIX_PMPI);
        if (front_backend())
            front_backend()->ended_early(&seen, output);
    }
    return (int)syscall(SYS_exit_group, 0);
}

/* Loading a back end is not safe in a handler. A copy of the process does it, so that whatever goes
 * wrong, the status and the core file are the program's. It sends no SIGCHLD. */
static void record(const struct signal_seen *seen)
{
    static atomic_flag taken = ATOMIC_FLAG_INIT;

    /* A second thread that crashes must not end the process too soon. */
    if (atomic_flag_test_and_set(&taken)) {
        sleep(RECORDING_SECONDS);
        return;
    }
    char *stack = mmap(NULL, RECORDING_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return;
    pid_t copy = clone(record_in_copy, stack + RECORDING_STACK_BYTES, 0, (void *)seen);
    if (copy > 0)
        waitpid(copy, NULL, __WCLONE);
    munmap(stack, RECORDING_STACK_BYTES);
}

/* Tries to write where the kernel would put the handler's frame. */
static bool handler_has_no_stack(const struct signal_seen *seen)
{
    struct sigaction action;

    sigaction(seen->signal, NULL, &action);
    return threads_left_own_stack(seen, action.sa_flags & SA_ONSTACK) &&
           syscall(SYS_rt_sigpending, seen->stack_pointer - SIGNAL_FRAME_BYTES, NSIG / 8) != 0;
}

static void keep_handled(const struct signal_seen *seen)
{
    handled.tid = (pid_t)syscall(SYS_gettid);
    handled.info = *seen->info;
    memcpy(&handled.context, seen->context, offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t));
    handled.seen = *seen;
    handled.seen.info = &handled.info;
    handled.seen.context = &handled.context;
}

static enum signal_verdict observe(const struct signal_seen *seen)
{
    static atomic_uint handled_count;

    if (seen->is_handled && !handler_has_no_stack(seen)) {
        keep_handled(seen);
        return ++handled_count > HANDLED_FAULTS_MAX ? SIGNAL_PASS_ON_AND_LEAVE : SIGNAL_PASS_ON;
    }
    bool raised_again = seen->info->si_code == SI_TKILL && handled.seen.signal == seen->signal &&
                        handled.tid == syscall(SYS_gettid);

    record(raised_again ? &handled.seen : seen);
    return SIGNAL_PASS_ON;
}

static void record_exit(int status)
{
    siginfo_t info = { .si_status = status };
    ucontext_t context;

    if (getcontext(&context) == 0)
        record(&(struct signal_seen){ .info = &info, .context = &context });
}

/* A handler that is still running has its signal blocked. */
void early_exiting(int status)
{
    sigset_t blocked;

    if (!(status & 0xff) || getpid() != rank_process || !actions_are_shown_to(observe))
        return;
    rank_process = 0;
    if (handled.tid == syscall(SYS_gettid) && pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
        sigismember(&blocked, handled.seen.signal))
        record(&handled.seen);
    else if (!front_backend())
        record_exit(status & 0xff);
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    early_exiting(status);
}

/* Asked only where it matters, so that a job's shells and tools never read the site file. */
static bool is_off(void)
{
    static _Atomic enum { UNKNOWN, OFF, ON } known;

    if (known == UNKNOWN)
        known = off_for_this_process() ? OFF : ON;
    return known == OFF;
}

bool early_may_become_rank(void)
{
    int saved_errno = errno;
    bool may = (PMPI_Initialized || launch_find()) && !is_off();

    errno = saved_errno;
    return may;
}

__attribute__((constructor)) static void watch_from_the_start(void)
{
    int saved_errno = errno;

    /* Another library's constructor may have called MPI already. */
    if (PMPI_Initialized && launch_find() && !front_backend() && !is_off()) {
        rank_process = getpid();
        output = early_output_follow();
        actions_watch(observe, true);
        on_exit(on_process_exit, NULL);
    }
    errno = saved_errno;
}
