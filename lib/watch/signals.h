/* Sees the signals that may end the rank. watch/signal_chain.h says how each is passed on. */
#ifndef MPIWHY_WATCH_SIGNALS_H
#define MPIWHY_WATCH_SIGNALS_H

#include "watch/signal_chain.h"

/* `report` runs in the handler. */
void signals_arm(void (*report)(const struct signal_seen *seen));

/* Watches again for a fault that was passed on, unless the program has since chosen a handler. */
void signals_rearm(int signal);

/* Whether the handler that a fault goes on to runs with the signal unblocked. */
bool signals_handler_nests(int signal);

/* Whether the signals are armed, and this action of one of them is not ours. */
bool signals_is_displaced_by(const struct sigaction *action);

#endif
