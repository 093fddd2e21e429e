#include "watchdog/thread_stack.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <ucontext.h>

#include "stack/frames.h"
#include "stack/interpreter.h"
#include "system/futex.h"
#include "system/signals.h"
#include "system/task.h"

enum { SLICE_MS = 10, WAIT_WITHOUT_SIGNAL_MS = 30, HOLD_MS = 500 };

/* 0, or the id of the thread that is wanted, or the address of its context while it is held. */
static _Atomic uintptr_t meeting;
static atomic_uint arrivals, releases;

bool thread_stack_hold(const siginfo_t *info, const void *context)
{
    uintptr_t expected = (uintptr_t)task_self();
    unsigned released = atomic_load(&releases);

    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &meeting)
        return false;
    if (atomic_compare_exchange_strong(&meeting, &expected, (uintptr_t)context)) {
        atomic_fetch_add(&arrivals, 1);
        futex_wake_all(&arrivals);
        futex_wait(&releases, released, HOLD_MS);
        expected = (uintptr_t)context;
        atomic_compare_exchange_strong(&meeting, &expected, 0);
    }
    return true;
}

struct sampler {
    int signal; /* 0: none could be sent */
    timer_t timer;
};

/* Before Linux 5.10 a timer can go off inside a system call. One on user time alone does not, but
 * is slow to go off in a thread that spins on sched_yield. */
static bool timers_interrupt_calls(void)
{
    struct utsname system;
    char *rest;

    uname(&system);
    long major = strtol(system.release, &rest, 10);
    return major < 5 || (major == 5 && *rest && strtol(rest + 1, NULL, 10) < 10);
}

static void start_sampler(pid_t tid, struct sampler *sampler)
{
    /* Both are ignored by default, so one that comes late can do no harm. */
    static const int signals[] = { SIGURG, SIGWINCH };
    static const struct itimerspec at_once = { .it_value.tv_nsec = 100000 };

    for (size_t i = 0; signals_of_front && !sampler->signal && i < sizeof signals / sizeof *signals;
         i++)
        if (!task_blocks_signal(tid, signals[i]) && signals_of_front->borrow(signals[i]))
            sampler->signal = signals[i];
    if (!sampler->signal)
        return;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_value.sival_ptr = (void *)&meeting,
        .sigev_signo = sampler->signal,
        ._sigev_un._tid = tid,
    };
    if (timer_create(task_cpu_clock(tid, timers_interrupt_calls()), &event, &sampler->timer) != 0) {
        signals_of_front->give_back(sampler->signal);
        sampler->signal = 0;
        return;
    }
    atomic_store(&meeting, (uintptr_t)tid);
    timer_settime(sampler->timer, 0, &at_once, NULL);
}

static void dismiss(const struct sampler *sampler)
{
    atomic_store(&meeting, 0);
    atomic_fetch_add(&releases, 1);
    futex_wake_all(&releases);
    if (sampler->signal) {
        timer_delete(sampler->timer);
        signals_of_front->give_back(sampler->signal);
    }
}

static size_t read_held(pid_t tid, uintptr_t address, uint64_t *frames, size_t max)
{
    ucontext_t context;

    if (!peek(address, &context, offsetof(ucontext_t, uc_mcontext) + sizeof context.uc_mcontext))
        return 0;
    struct registers registers = arch_registers_of_context(&context);
    size_t count = frames_unwind(&registers, interpreter_frame_of_thread(tid), frames, max);
    return atomic_load(&meeting) == address ? count : 0;
}

/* False unless it was blocked throughout, which its CPU time tells. */
static bool read_blocked(pid_t tid, uint64_t *frames, size_t max, size_t *count)
{
    uint64_t cpu_ns = task_cpu_ns(tid);
    struct task_wait wait;

    if (!task_read_wait(tid, &wait))
        return false;
    /* The address after a system call may belong to the next line, or even the next function. */
    struct registers registers =
        arch_registers_at(wait.pc - (wait.syscall != TASK_NO_SYSCALL), wait.sp);
    *count = frames_unwind(&registers, interpreter_frame_of_thread(tid), frames, max);
    return task_cpu_ns(tid) == cpu_ns;
}

static size_t await_stack(pid_t tid, uint64_t *frames, size_t max, int64_t wait_ms,
                          thread_stack_patience *patience)
{
    int64_t deadline = monotonic_ms() + wait_ms;
    size_t count;

    for (bool is_first = true;; is_first = false) {
        unsigned arrived = atomic_load(&arrivals);
        bool was_blocked = !is_first && atomic_load(&meeting) <= (uintptr_t)tid &&
                           read_blocked(tid, frames, max, &count);
        uintptr_t held = atomic_load(&meeting);

        if (held > (uintptr_t)tid)
            return read_held(tid, held, frames, max);
        if (was_blocked && atomic_load(&arrivals) == arrived)
            return count;
        if (monotonic_ms() > deadline || !task_exists(tid) || !patience())
            return 0;
        futex_wait(&arrivals, arrived, SLICE_MS);
    }
}

size_t thread_stack(pid_t tid, uint64_t *frames, size_t max, int wait_ms,
                    thread_stack_patience *patience)
{
    struct sampler sampler = { 0 };
    size_t count = 0;

    if (!arch_registers_at(1, 1).known)
        return 0;
    if (!read_blocked(tid, frames, max, &count)) {
        start_sampler(tid, &sampler);
        count = await_stack(tid, frames, max, sampler.signal ? wait_ms : WAIT_WITHOUT_SIGNAL_MS,
                            patience);
        dismiss(&sampler);
    }
    frames_note(frames, count);
    return count;
}
