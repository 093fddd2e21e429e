/* The log's lines in memory. The log is capped, so they all stay: appending needs no lock and never
 * waits for room, and a log that moves can be written again. */
#ifndef MPIWHY_RECORD_LOG_QUEUE_H
#define MPIWHY_RECORD_LOG_QUEUE_H

#include "format/event.h"

/* Returns false, and adds nothing, if that would pass `limit` bytes. Async-signal-safe. */
bool log_queue_add(const struct event *event, struct event_time time, size_t limit);

/* Returns the lines from `offset` on that are complete, and their length. */
const char *log_queue_read(size_t offset, size_t *length);

#endif
