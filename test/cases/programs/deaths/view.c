/* Prints all that a program can see of its signals, before, during and after MPI. It also looks
 * without pause until the file "go" exists, while the watchdog takes its stack. */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
sighandler_t bsd_signal(int number, sighandler_t handler);

static const int TRIED[] = { SIGTERM, SIGUSR1, SIGPIPE, SIGFPE, SIGURG, 40, SIGKILL, 0, 32, 99 };
static sigjmp_buf recovery;
static char own_stack[16 * 1024];
static volatile int runs, depth, on_own_stack, near_caller;
static volatile unsigned long mask_inside;
static char *volatile caller;

static unsigned long bits(const sigset_t *set)
{
    return *(const unsigned long *)set;
}

static void note(int number)
{
    void *frames[64];
    sigset_t mask;
    char *here = (char *)&mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    runs++;
    mask_inside = bits(&mask);
    on_own_stack = here > own_stack && here < own_stack + sizeof own_stack;
    near_caller = here < caller && here > caller - 65536;
    /* NOLINTNEXTLINE(bugprone-signal-handler): programs do this */
    depth = on_own_stack ? 0 : backtrace(frames, 64);
    if (number == SIGSEGV)
        siglongjmp(recovery, 1);
}

static const char *name(sighandler_t handler)
{
    return handler == SIG_DFL    ? "default"
           : handler == SIG_IGN  ? "ignored"
           : handler == SIG_ERR  ? "error"
           : handler == SIG_HOLD ? "held"
           : handler == note     ? "mine"
                                 : "another's";
}

static void show(const char *when, int number)
{
    struct sigaction action = { 0 };
    int result = sigaction(number, NULL, &action);
    printf("%s %d: %d %s %x %lx\n", when, number, result, name(action.sa_handler), action.sa_flags,
           bits(&action.sa_mask));
}

static void *show_stack(void *when)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("%s stack: %d %d %zu\n", (char *)when, stack.ss_sp == own_stack, stack.ss_flags,
           stack.ss_size);
    return when;
}

static void show_all(const char *when)
{
    pthread_t thread;
    void *result;
    for (int number = 1; number < NSIG; number++)
        show(when, number);
    show_stack((void *)when);
    pthread_create(&thread, NULL, show_stack, "thread");
    pthread_join(thread, &result);
    printf("joined %s\n", (char *)result);
}

static void deliver(const char *how, int number)
{
    char here;
    caller = &here;
    runs = 0;
    errno = EDOM;
    if (number != SIGSEGV)
        raise(number);
    else if (sigsetjmp(recovery, 1) == 0)
        *(volatile int *)8 = 1;
    printf("%s %d: ran %d, errno %d, mask %lx, depth %d, stacks %d %d\n", how, number, runs, errno,
           mask_inside, depth, on_own_stack, near_caller);
    show(how, number);
}

static void try_setters(int number)
{
    sighandler_t (*const setters[])(int, sighandler_t) = { signal, bsd_signal, ssignal, sysv_signal,
                                                           sigset };
    for (size_t i = 0; i < sizeof setters / sizeof *setters; i++) {
        errno = 0;
        sighandler_t before = setters[i](number, note);
        printf("setter %zu, %d: %s %d\n", i, number, name(before), errno);
        show("set", number);
        if (before != SIG_ERR)
            deliver("raised", number);
    }
    printf("hold: %s\n", name(sigset(number, SIG_HOLD)));
    printf("release: %s\n", name(sigset(number, note)));
    for (int interrupts = 1; interrupts >= 0; interrupts--) {
        printf("siginterrupt: %d\n", siginterrupt(number, interrupts));
        show("edited", number);
        signal(number, note);
        show("set again", number);
    }
    printf("sigignore: %d\n", sigignore(number));
    printf("reset: %s\n", name(signal(number, SIG_DFL)));
}

static void try_flags(int number)
{
    static const int flags[] = { 0, SA_NODEFER, SA_RESETHAND, SA_ONSTACK, SA_RESTART };
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        struct sigaction action = { .sa_handler = note, .sa_flags = flags[i] };
        sigaddset(&action.sa_mask, SIGUSR2);
        sigaction(number, &action, NULL);
        deliver("flags", number);
    }
}

static void try_children(const char *program)
{
    signal(SIGHUP, SIG_IGN);
    for (int way = 0; way < 3; way++) {
        int status;
        pid_t child = way == 0 ? fork() : vfork();
        if (child == 0 && way == 0) {
            show_all("forked");
            raise(SIGUSR2);
        }
        if (child == 0) {
            signal(SIGTERM, SIG_DFL);
            if (way == 1)
                raise(SIGTERM);
            execl(program, program, "executed", (char *)NULL);
            _exit(1);
        }
        waitpid(child, &status, 0);
        printf("child: %x\n", status);
    }
    deliver("after the children", SIGTERM);
}

static void look_without_pause(void)
{
    struct sigaction first, now;
    long changes = 0;
    sigaction(SIGURG, NULL, &first);
    while (access("go", F_OK) != 0) {
        for (int i = 0; i < 1000; i++) {
            sigaction(SIGURG, NULL, &now);
            changes += now.sa_handler != first.sa_handler || now.sa_flags != first.sa_flags;
        }
    }
    printf("changes: %ld\n", changes);
}

int main(int argc, char **argv)
{
    void *frame;
    setvbuf(stdout, NULL, _IONBF, 0);
    backtrace(&frame, 1); /* loads what it needs */
    show_all(argv[1]);
    if (strcmp(argv[1], "executed") == 0)
        return 0;
    try_flags(SIGSEGV);
    MPI_Init(&argc, &argv);
    look_without_pause();
    show_all("initialised");
    for (size_t i = 0; i < sizeof TRIED / sizeof *TRIED; i++)
        try_setters(TRIED[i]);
    sigaltstack(&(stack_t){ .ss_sp = own_stack, .ss_size = sizeof own_stack }, NULL);
    show_stack("own");
    try_flags(SIGSEGV);
    try_flags(SIGTERM);
    try_children(argv[0]);
    sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
    MPI_Finalize();
    show_all("finalized");
    return 0;
}
