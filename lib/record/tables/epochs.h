/* Locks and post/start/complete/wait counts, by window and peer. While editing. */
#ifndef MPIWHY_RECORD_TABLES_EPOCHS_H
#define MPIWHY_RECORD_TABLES_EPOCHS_H

#include "record/tables/recorder.h"

void epoch_lock(uint64_t window, int32_t peer, enum state_lock lock, uint64_t site);
void epoch_unlock(uint64_t window, int32_t peer);

void epoch_post(uint64_t window, int32_t peer, uint64_t site);
void epoch_start(uint64_t window, int32_t peer, uint64_t site);
/* These close what is open with every peer. */
void epochs_complete(uint64_t window);
void epochs_wait(uint64_t window);

void epochs_forget(uint64_t window);

#endif
