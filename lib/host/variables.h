/* The settings of MPI, its transports and threads in the rank's environment. */
#ifndef MPIWHY_HOST_VARIABLES_H
#define MPIWHY_HOST_VARIABLES_H

#include "format/event.h"

/* Makes the `variables` event from a list such as `environ`. */
void variables_describe(const char *const *environment, struct event *event);

#endif
