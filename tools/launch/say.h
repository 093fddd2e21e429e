#ifndef MPIWHY_LAUNCH_SAY_H
#define MPIWHY_LAUNCH_SAY_H

#include "base/alloc.h"

/* Prints "mpiwhy: " and one line of safe text on standard error, in one write. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
