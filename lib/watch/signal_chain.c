#include "watch/signal_chain.h"

#include "record/store.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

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

void signal_chain_pass(const struct signal_link *link, int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    struct sigaction now;
    sigaction(signal, NULL, &now);
    /* A later handler may call us as the one before it, and signal() puts us back without
     * SA_SIGINFO: the last two arguments can then be anything. */
    bool chained = signal_has_handler(&now) && now.sa_sigaction != link->handler;
    bool informed = !chained && (now.sa_flags & SA_SIGINFO);
    struct signal_seen seen = {
        .signal = signal,
        .info = informed ? info : NULL,
        .context = informed ? context : NULL,
        .is_fault = link->is_fault,
        .is_handled = signal_has_handler(&link->earlier) || (chained && !link->is_fault),
    };

    if (repairs_state(&seen)) {
        errno = saved_errno;
        return;
    }
    if (link->report)
        link->report(&seen);
    bool call_directly = seen.is_handled && (chained || !seen.is_fault);
    if (!call_directly)
        restore_and_repeat(&seen, &link->earlier);
    errno = saved_errno;
    if (call_directly && signal_has_handler(&link->earlier))
        call_handler(&link->earlier, signal, info, context);
}

static struct sigaction our_action(const struct signal_link *link, int signal)
{
    const struct sigaction *before = &link->earlier;
    struct sigaction ours = *before;
    if (link->is_fault || !signal_has_handler(before)) {
        /* SIGBUS stays open, since the state's file may be truncated under the handler. */
        ours.sa_flags = (before->sa_flags & SA_RESTART) | SA_ONSTACK;
        ours.sa_flags |= signal == SIGBUS ? SA_NODEFER : 0;
        ours.sa_flags |= signal_has_handler(before) ? 0 : SA_RESTART;
        sigfillset(&ours.sa_mask);
        sigdelset(&ours.sa_mask, SIGBUS);
    }
    ours.sa_flags |= SA_SIGINFO;
    ours.sa_sigaction = link->handler;
    return ours;
}

void signal_chain_insert(struct signal_link *link, int signal, const struct sigaction *now)
{
    link->earlier = *now;
    struct sigaction ours = our_action(link, signal);
    struct sigaction replaced;
    /* Another thread may have set a handler since `now` was read. */
    if (sigaction(signal, &ours, &replaced) == 0 && replaced.sa_handler != now->sa_handler)
        sigaction(signal, &replaced, NULL);
}
