/* What the front and a back end tell each other about signals.
 *
 * The front stands between the kernel and the program's actions, and shows the program only its
 * own: a plain sigaction(signal, NULL, &old) gives the program's view to our code too. */
#ifndef MPIWHY_FRONT_SIGNALS_H
#define MPIWHY_FRONT_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct signal_seen {
    int signal;
    const siginfo_t *info;
    const void *context;
    bool is_fault;   /* an error of the process's own, such as SIGSEGV or SIGABRT */
    bool is_handled; /* it goes on to a handler; if not, to its default action */
    bool is_main_thread;
    uint64_t stack_pointer; /* this and the next are 0 when unknown */
    uint64_t stack_top;
    uint64_t stack_size; /* UINT64_MAX when unlimited */
};

enum signal_verdict {
    SIGNAL_PASS_ON,
    SIGNAL_PASS_ON_AND_LEAVE, /* the handler is not watched again until the program sets it anew */
    SIGNAL_WAS_OURS,          /* the program never learns of it */
};

/* Runs in the handler, perhaps on a small stack, with all signals but SIGBUS blocked. It is not
 * called in a child process, and may change errno. */
typedef enum signal_verdict signal_observer(const struct signal_seen *seen);

struct front_signals {
    /* Shows `observer` every signal that is about to end the process, and also the faults and the
     * requests to end that go to a handler. Calling it again takes in actions that were set past
     * libc's symbols, as UCX does. */
    void (*watch)(signal_observer *observer);

    /* Also shows it a signal that is ignored by default. False unless that is still its action. */
    bool (*borrow)(int signal);
    void (*give_back)(int signal);

    /* Lets the calling thread's stack overflow be seen, if it was not started through the front. */
    void (*adopt_thread)(void);
};

#endif
