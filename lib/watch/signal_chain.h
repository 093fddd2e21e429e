/* Puts a handler of ours in front of a signal's action, and passes the signal on to that action as
 * if it had not been seen.
 *
 * For a fault, the earlier action is put back and the fault happens again: the kernel then runs the
 * program's or the runtime's handler on the very same stack, or writes the core file. For a request
 * to end, such as SIGTERM, the earlier handler is called in our place. A fault in the state's file
 * is repaired, and goes no further.
 */
#ifndef MPIWHY_WATCH_SIGNAL_CHAIN_H
#define MPIWHY_WATCH_SIGNAL_CHAIN_H

#include <signal.h>
#include <stdbool.h>

struct signal_seen {
    int signal;
    const siginfo_t *info; /* this and the next are NULL when they cannot be trusted */
    const void *context;
    bool is_fault;
    bool is_handled; /* it goes on to a handler; if not, it ends the process */
};

struct signal_link {
    void (*handler)(int signal, siginfo_t *info, void *context); /* calls signal_chain_pass */
    void (*report)(const struct signal_seen *seen);              /* runs in the handler; or NULL */
    bool is_fault;
    struct sigaction earlier;
};

static inline bool signal_has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* `now` is the signal's action, as just read. */
void signal_chain_insert(struct signal_link *link, int signal, const struct sigaction *now);

void signal_chain_pass(const struct signal_link *link, int signal, siginfo_t *info, void *context);

#endif
