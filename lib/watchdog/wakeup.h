/* What could still take a thread out of the call that it is blocked in: a signal that the program
 * handles, and that is bound to come. Only for the watchdog. May change errno. */
#ifndef MPIWHY_WATCHDOG_WAKEUP_H
#define MPIWHY_WATCHDOG_WAKEUP_H

#include "format/state_watch.h"

struct state_wakeup wakeup_find(void);

/* For every tick, before the length of the pause is published. A look may be far off, so this
 * records the wake-up once a pause has lasted 1 s. */
void wakeup_tick(struct state_watch *watch, uint32_t pause_start, uint32_t now);

#endif
