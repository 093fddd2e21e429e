/* Locks and post/start/complete/wait counts, by window and peer. While editing. */
#ifndef MPIWHY_RECORD_TABLES_EPOCHS_H
#define MPIWHY_RECORD_TABLES_EPOCHS_H

#include "record/tables/recorder.h"

/* Finds or adds the entry. When the table is full, it is one that nobody reads. */
struct state_epoch *epoch_of(uint64_t window, int32_t peer);

/* Closes what is open with every peer. */
enum epochs_closing { EPOCHS_COMPLETE, EPOCHS_WAIT, EPOCHS_FREE };
void epochs_close(uint64_t window, enum epochs_closing closing);

#endif
