/* Signal actions: the program's, and the handlers of ours that stand in for them in the kernel.
 *
 * A stand-in shows the signal to the observer, and then does what the kernel would have done: it
 * jumps to the program's handler on the stack and with the mask that the program asked for, or lets
 * the signal come again to its default action. Until actions_watch there is no stand-in. */
#ifndef MPIWHY_FRONT_ACTIONS_H
#define MPIWHY_FRONT_ACTIONS_H

#include "front/signals.h"

extern const struct front_signals front_signals;

/* As `watch` in struct front_signals; with `faults_only`, other signals are left as they are. */
void actions_watch(signal_observer *observer, bool faults_only);

bool actions_are_shown_to(signal_observer *observer);

/* Goes around a call of libc that sets the signal's action. Async-signal-safe; keeps errno. */
struct action_change {
    bool locked;
    sigset_t mask;
};
void actions_begin_change(struct action_change *change);
void actions_end_change(const struct action_change *change, int signal);

/* Within a change: puts the program's own action in the kernel, for a call that edits it there. */
void actions_uncover(int signal);

/* Turns an action that was read from the kernel into the program's. */
void actions_translate(int signal, struct sigaction *action);

#endif
