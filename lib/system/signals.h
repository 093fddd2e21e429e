/* The back end's side of front/signals.h. */
#ifndef MPIWHY_SYSTEM_SIGNALS_H
#define MPIWHY_SYSTEM_SIGNALS_H

#include "front/signals.h"

/* NULL until the front has opened the back end. */
extern const struct front_signals *signals_of_front;

#endif
