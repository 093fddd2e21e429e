/* For a rank with no usable state: takes from its log what the state would have told. */
#ifndef MPIWHY_LOAD_READ_LOG_FALLBACK_H
#define MPIWHY_LOAD_READ_LOG_FALLBACK_H

#include "load/read/reader.h"

/* Gives the rank the stacks of its last stall, unless that ended. It stays RANK_NO_STATE. */
void log_fallback_apply(struct reader *reader, struct rank *rank);

#endif
