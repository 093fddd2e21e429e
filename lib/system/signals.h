/* The back end's side of front/signals.h. */
#ifndef MPIWHY_SYSTEM_SIGNALS_H
#define MPIWHY_SYSTEM_SIGNALS_H

#include "front/signals.h"

/* Without this, the others do nothing. `front` lasts as long as the process. */
void signals_connect(const struct front_signals *front);

/* As in struct front_signals. */
void signals_watch(signal_observer *observe);
bool signals_borrow(int signal);
void signals_give_back(int signal);
void signals_adopt_thread(void);

#endif
