/* A recorded call in words, for the log. Async-signal-safe. */
#ifndef MPIWHY_WATCHDOG_CALL_TEXT_H
#define MPIWHY_WATCHDOG_CALL_TEXT_H

#include "format/state.h"
#include "format/textbuf.h"

/* Appends "MPI_Recv(1 x MPI_INT, 4 bytes, from rank 2, tag 6, on MPI_COMM_WORLD)". */
void call_text(const struct state *state, const struct state_call *call, struct textbuf *text);

#endif
