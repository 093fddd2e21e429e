/* The part of a rank that comes from its state file. Only the entries in use are read. */
#ifndef MPIWHY_LOAD_READ_RANK_STATE_H
#define MPIWHY_LOAD_READ_RANK_STATE_H

#include "load/read/reader.h"

/* False if the file was of no use. It may complain either way. */
bool rank_state_read(struct reader *reader, struct rank *rank, struct complaint *complaint);

#endif
