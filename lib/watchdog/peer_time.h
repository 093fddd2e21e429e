/* Samples whom a rank's time in MPI is spent on. */
#ifndef MPIWHY_WATCHDOG_PEER_TIME_H
#define MPIWHY_WATCHDOG_PEER_TIME_H

#include "format/state.h"

/* Counts a sample for the peer of the call that the thread is in. Of the several peers of a Waitall
 * or a Sendrecv, `random` picks one. */
void peer_time_sample(struct state *state, uint32_t thread, uint32_t random);

#endif
