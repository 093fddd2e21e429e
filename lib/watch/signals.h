/* Sees the signals that may end the rank, and passes each on as if it had not been seen.
 *
 * A fault is reported, the earlier action is put back, and the fault happens again: the kernel
 * then runs the program's or the runtime's handler on the very same stack, or writes the core file.
 * A request to end, such as SIGTERM, is reported and the earlier handler is called in our place.
 */
#ifndef MPIWHY_WATCH_SIGNALS_H
#define MPIWHY_WATCH_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct signal_seen {
    int signal;
    const siginfo_t *info; /* this and the next are NULL when they cannot be trusted */
    const void *context;
    bool is_fault;
    bool is_handled; /* it goes on to a handler; if not, it ends the process */
};

/* `report` runs in the handler. */
void signals_arm(void (*report)(const struct signal_seen *seen));

/* Watches again for a fault that was passed on, unless the program has since chosen a handler. */
void signals_rearm(int signal);

/* Whether the handler that a fault goes on to runs with the signal unblocked. */
bool signals_handler_nests(int signal);

/* For the watchdog. Libraries such as PETSc take SIGBUS after MPI_Init, and a fault in the state's
 * file would then end the job. This covers up to three such actions with one that repairs that
 * fault, and passes on every other. */
void signals_guard_state(void);

#endif
