#include "watch/signals.h"

#include <stdatomic.h>
#include <stddef.h>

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

static struct signal_link links[SIGNAL_LIMIT];
static atomic_bool armed;

static void on_signal(int signal, siginfo_t *info, void *context)
{
    signal_chain_pass(&links[signal], signal, info, context);
}

static void arm(int signal, const struct sigaction *now)
{
    if (now->sa_handler == SIG_IGN || now->sa_sigaction == on_signal ||
        (roles[signal] == REQUEST_IF_UNHANDLED && signal_has_handler(now)))
        return;
    signal_chain_insert(&links[signal], signal, now);
}

void signals_arm(void (*report)(const struct signal_seen *seen))
{
    for (int signal = 1; signal < SIGNAL_LIMIT; signal++) {
        struct sigaction now;
        links[signal].handler = on_signal;
        links[signal].report = report;
        links[signal].is_fault = roles[signal] == FAULT;
        if (roles[signal] != IGNORED && sigaction(signal, NULL, &now) == 0)
            arm(signal, &now);
    }
    armed = true;
}

void signals_rearm(int signal)
{
    struct sigaction now;
    if (sigaction(signal, NULL, &now) == 0 &&
        (now.sa_handler == links[signal].earlier.sa_handler || now.sa_handler == SIG_DFL))
        arm(signal, &now);
}

bool signals_handler_nests(int signal)
{
    return links[signal].earlier.sa_flags & SA_NODEFER;
}

bool signals_is_displaced_by(const struct sigaction *action)
{
    return armed && action->sa_sigaction != on_signal;
}
