/* The part of a rank that comes from its log: its events, and what its addresses mean. */
#ifndef MPIWHY_LOAD_RANK_LOG_H
#define MPIWHY_LOAD_RANK_LOG_H

#include "load/reader.h"

struct log_scratch *log_scratch_create(void);
void log_scratch_destroy(struct log_scratch *scratch);

/* False if the file was of no use. It may complain either way. */
bool rank_log_read(struct reader *reader, struct rank *rank, struct complaint *complaint);

#endif
