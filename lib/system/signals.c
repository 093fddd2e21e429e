#include "system/signals.h"

const struct front_signals *signals_of_front;
