#include "watchdog/wakeup.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "format/ascii.h"
#include "system/kernel_file.h"
#include "watchdog/origin.h"

/* glibc keeps the first real-time signal for the timers that run a function in a new thread. */
enum { SIGNAL_OF_THREAD_TIMERS = 32 };

static bool program_handles(int signal)
{
    struct sigaction action;

    return sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN && !origin_is_runtime((uintptr_t)action.sa_handler);
}

/* The first signal that the program handles and that is not the report of a fault, or 0. */
static int find_handled_signal(void)
{
    for (int signal = 1; signal < NSIG; signal++) {
        bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
                        signal == SIGILL || signal == SIGABRT || signal == SIGTRAP ||
                        signal == SIGSYS || signal == SIGPIPE || signal == SIGXFSZ;

        if (!is_fault && program_handles(signal))
            return signal;
    }
    return 0;
}

static void note_timer(struct state_wakeup *soonest, int signal, time_t seconds, long fraction)
{
    bool runs_function = signal == SIGNAL_OF_THREAD_TIMERS;

    if ((seconds == 0 && fraction == 0) || !(runs_function || program_handles(signal)))
        return;
    uint16_t left = seconds < UINT16_MAX ? (uint16_t)(seconds + (fraction > 0)) : UINT16_MAX;
    if (soonest->source != STATE_WAKEUP_TIMER || left < soonest->seconds)
        *soonest = (struct state_wakeup){ STATE_WAKEUP_TIMER, runs_function ? 0 : signal, left };
}

/* alarm() sets the first of these. */
static void note_interval_timers(struct state_wakeup *soonest)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF
    };
    struct itimerval timer;

    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
        if (getitimer(which, &timer) == 0)
            note_timer(soonest, signals[which], timer.it_value.tv_sec, timer.it_value.tv_usec);
}

static void note_posix_timers(struct state_wakeup *soonest)
{
    static char list[65536];
    struct itimerspec timer;

    kernel_file_read("/proc/self", "timers", list, sizeof list);
    for (const char *entry = list; entry && *entry; entry = strstr(entry + 1, "\nID:")) {
        const char *how = strstr(entry, "notify: ");

        /* The id is the kernel's, which timer_gettime does not take. */
        if (how && !text_starts_with(how, "notify: none") &&
            syscall(SYS_timer_gettime, (int)kernel_text_number(entry, "ID:"), &timer) == 0)
            note_timer(soonest, (int)kernel_text_number(entry, "signal:"), timer.it_value.tv_sec,
                       timer.it_value.tv_nsec);
    }
}

/* At the hard limit the signal is SIGKILL. */
static bool has_soft_cpu_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_CPU, &limit) == 0 && limit.rlim_cur < limit.rlim_max;
}

/* Without WEXITED, a child that has ended does not count. WNOWAIT takes nothing from the program.
 */
static bool has_living_child(void)
{
    siginfo_t info;

    return waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0;
}

struct state_wakeup wakeup_find(void)
{
    struct state_wakeup found = { .signal = (uint8_t)find_handled_signal() };

    note_interval_timers(&found);
    note_posix_timers(&found);
    if (found.source || !found.signal)
        return found;
    if (program_handles(SIGXCPU) && has_soft_cpu_limit())
        return (struct state_wakeup){ STATE_WAKEUP_CPU_LIMIT, SIGXCPU, 0 };
    if (program_handles(SIGIO))
        return (struct state_wakeup){ STATE_WAKEUP_INPUT, SIGIO, 0 };
    if (has_living_child())
        return (struct state_wakeup){ STATE_WAKEUP_CHILD,
                                      program_handles(SIGCHLD) ? SIGCHLD : found.signal, 0 };
    return found;
}

void wakeup_tick(struct state_watch *watch, uint32_t pause_start, uint32_t now)
{
    static uint32_t recorded_pause = UINT32_MAX;

    if (pause_start != recorded_pause && now - pause_start >= 1000 / STATE_TICK_MS) {
        recorded_pause = pause_start;
        watch->wakeup = wakeup_find();
    }
}
