/* Copies a buffered state while the rank runs on. */
#ifndef MPIWHY_RECORD_STORE_SNAPSHOT_H
#define MPIWHY_RECORD_STORE_SNAPSHOT_H

#include "format/state.h"

/* A thread that progresses during every attempt is marked STATE_EDITING in the copy, which tells
 * readers that its tables may not agree. */
void store_snapshot_take(struct state *copy, const struct state *state);

#endif
