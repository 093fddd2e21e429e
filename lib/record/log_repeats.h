/* The store's side of log_begin_counted. */
#ifndef MPIWHY_RECORD_LOG_REPEATS_H
#define MPIWHY_RECORD_LOG_REPEATS_H

/* Queues a `repeats` event for each key whose count has grown since it was last logged. */
void log_repeats_queue_totals(void);

#endif
