#include "watch/signals.h"

#include "record/store.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum role {
    IGNORED,
    FAULT,
    REQUEST,
    REQUEST_IF_UNHANDLED, /* with a handler, it is the program's everyday business */
};

static const enum role roles[] = {
    [SIGSEGV] = FAULT,
    [SIGBUS] = FAULT,
    [SIGFPE] = FAULT,
    [SIGILL] = FAULT,
    [SIGABRT] = FAULT,
    [SIGTRAP] = FAULT,
    [SIGSYS] = FAULT,
    [SIGTERM] = REQUEST,
    [SIGINT] = REQUEST,
    [SIGHUP] = REQUEST,
    [SIGXCPU] = REQUEST,
    [SIGQUIT] = REQUEST_IF_UNHANDLED,
    [SIGXFSZ] = REQUEST_IF_UNHANDLED,
    [SIGALRM] = REQUEST_IF_UNHANDLED,
    [SIGUSR1] = REQUEST_IF_UNHANDLED,
    [SIGUSR2] = REQUEST_IF_UNHANDLED,
};

enum { SIGNAL_LIMIT = sizeof roles / sizeof *roles };

static struct sigaction earlier[SIGNAL_LIMIT];
static void (*report_signal)(const struct signal_seen *seen);
static atomic_bool armed;

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Returning repeats a faulting instruction; any other signal has to be sent again. */
static bool repeats_itself(const struct signal_seen *seen)
{
    bool traps = seen->signal == SIGTRAP || seen->signal == SIGSYS;
    bool delayed = seen->signal == SIGBUS && seen->info && seen->info->si_code == BUS_MCEERR_AO;
    return seen->is_fault && seen->info && seen->info->si_code > 0 && !traps && !delayed;
}

static void restore_and_repeat(const struct signal_seen *seen, const struct sigaction *action)
{
    sigaction(seen->signal, action, NULL);
    if (repeats_itself(seen))
        return;
    /* It must arrive after this handler has returned, on the stack that it interrupted. */
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, seen->signal);
    pthread_sigmask(SIG_BLOCK, &own, NULL);
    if (!seen->info || syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), seen->signal,
                               seen->info) != 0)
        raise(seen->signal);
}

static void call_handler(const struct sigaction *action, int signal, siginfo_t *info, void *context)
{
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(signal, info, context);
    else
        action->sa_handler(signal);
}

static bool repairs_state(const struct signal_seen *seen)
{
    return seen->signal == SIGBUS && seen->info && seen->info->si_code > 0 &&
           store_recover(seen->info->si_addr);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    struct sigaction now;
    sigaction(signal, NULL, &now);
    /* A later handler may call us as the one before it, and signal() puts us back without
     * SA_SIGINFO: the last two arguments can then be anything. */
    bool chained = has_handler(&now) && now.sa_sigaction != on_signal;
    bool informed = !chained && (now.sa_flags & SA_SIGINFO);
    struct signal_seen seen = {
        .signal = signal,
        .info = informed ? info : NULL,
        .context = informed ? context : NULL,
        .is_fault = roles[signal] == FAULT,
        .is_handled = has_handler(&earlier[signal]) || (chained && roles[signal] != FAULT),
    };

    if (repairs_state(&seen)) {
        errno = saved_errno;
        return;
    }
    report_signal(&seen);
    bool call_directly = seen.is_handled && (chained || !seen.is_fault);
    if (!call_directly)
        restore_and_repeat(&seen, &earlier[signal]);
    errno = saved_errno;
    if (call_directly && has_handler(&earlier[signal]))
        call_handler(&earlier[signal], signal, info, context);
}

static struct sigaction our_action(int signal, const struct sigaction *before)
{
    struct sigaction ours = *before;
    if (roles[signal] == FAULT || !has_handler(before)) {
        /* SIGBUS stays open, since the state's file may be truncated under the handler. */
        ours.sa_flags = (before->sa_flags & SA_RESTART) | SA_ONSTACK;
        ours.sa_flags |= signal == SIGBUS ? SA_NODEFER : 0;
        ours.sa_flags |= has_handler(before) ? 0 : SA_RESTART;
        sigfillset(&ours.sa_mask);
        sigdelset(&ours.sa_mask, SIGBUS);
    }
    ours.sa_flags |= SA_SIGINFO;
    ours.sa_sigaction = on_signal;
    return ours;
}

/* Another thread may have set a handler since `before` was read. */
static void replace(int signal, const struct sigaction *before, const struct sigaction *ours)
{
    struct sigaction replaced;
    if (sigaction(signal, ours, &replaced) == 0 && replaced.sa_handler != before->sa_handler)
        sigaction(signal, &replaced, NULL);
}

static void arm(int signal, const struct sigaction *before)
{
    if (before->sa_handler == SIG_IGN || before->sa_sigaction == on_signal ||
        (roles[signal] == REQUEST_IF_UNHANDLED && has_handler(before)))
        return;
    struct sigaction ours = our_action(signal, before);
    earlier[signal] = *before;
    replace(signal, before, &ours);
}

void signals_arm(void (*report)(const struct signal_seen *seen))
{
    report_signal = report;
    for (int signal = 1; signal < SIGNAL_LIMIT; signal++) {
        struct sigaction before;
        if (roles[signal] != IGNORED && sigaction(signal, NULL, &before) == 0)
            arm(signal, &before);
    }
    armed = true;
}

void signals_rearm(int signal)
{
    struct sigaction now;
    if (sigaction(signal, NULL, &now) == 0 &&
        (now.sa_handler == earlier[signal].sa_handler || now.sa_handler == SIG_DFL))
        arm(signal, &now);
}

bool signals_handler_nests(int signal)
{
    return earlier[signal].sa_flags & SA_NODEFER;
}

/* Each action gets a guard of its own: a later handler that calls the guard, as the one before it,
 * must reach what that guard stood for, and not itself again. */
static void guard_0(int signal, siginfo_t *info, void *context);
static void guard_1(int signal, siginfo_t *info, void *context);
static void guard_2(int signal, siginfo_t *info, void *context);

static struct guard {
    void (*handler)(int signal, siginfo_t *info, void *context);
    struct sigaction covered;
    bool in_use;
} guards[] = { { .handler = guard_0 }, { .handler = guard_1 }, { .handler = guard_2 } };

static void on_guarded(const struct guard *guard, int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    struct sigaction now;
    sigaction(signal, NULL, &now);
    bool chained = has_handler(&now) && now.sa_sigaction != guard->handler;
    bool informed = !chained && (now.sa_flags & SA_SIGINFO);
    bool call_directly = chained && has_handler(&guard->covered);
    struct signal_seen seen = { .signal = signal,
                                .info = informed ? info : NULL,
                                .is_fault = true };

    if (!call_directly && !repairs_state(&seen))
        restore_and_repeat(&seen, &guard->covered);
    errno = saved_errno;
    if (call_directly)
        call_handler(&guard->covered, signal, info, context);
}

static void guard_0(int signal, siginfo_t *info, void *context)
{
    on_guarded(&guards[0], signal, info, context);
}

static void guard_1(int signal, siginfo_t *info, void *context)
{
    on_guarded(&guards[1], signal, info, context);
}

static void guard_2(int signal, siginfo_t *info, void *context)
{
    on_guarded(&guards[2], signal, info, context);
}

/* NULL if the action is a guard's own, or none is left. */
static struct guard *guard_for(const struct sigaction *action)
{
    for (struct guard *guard = guards; guard < guards + sizeof guards / sizeof *guards; guard++) {
        if (guard->handler == action->sa_sigaction)
            return NULL;
        if (!guard->in_use || guard->covered.sa_handler == action->sa_handler)
            return guard;
    }
    return NULL;
}

void signals_guard_state(void)
{
    struct sigaction now;
    if (!armed || sigaction(SIGBUS, NULL, &now) != 0 || now.sa_handler == SIG_IGN ||
        now.sa_sigaction == on_signal)
        return;
    struct guard *guard = guard_for(&now);
    if (!guard)
        return;
    struct sigaction ours = our_action(SIGBUS, &now);
    ours.sa_sigaction = guard->handler;
    guard->covered = now;
    guard->in_use = true;
    replace(SIGBUS, &now, &ours);
}
