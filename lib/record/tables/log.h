/* The rank's events. Every function may be called from any thread or signal handler, allocates
 * nothing and preserves errno. Nothing is logged before log_start, nor in a forked child.
 *
 *   struct event event;
 *   event_begin(&event, EVENT_abort);
 *   event_add_int(&event, FIELD_code, code);
 *   log_append(&event);
 */
#ifndef MPIWHY_RECORD_TABLES_LOG_H
#define MPIWHY_RECORD_TABLES_LOG_H

#include "format/event.h"
#include "format/state.h"

void log_start(struct state *state);

/* Stamps the event, and puts it in the record. */
void log_append(const struct event *event);

/* For what can happen a million times. Counts an occurrence of `key`, a hash of whatever makes two
 * of them the same (say file, call and site), and begins `event` with `repeat-key=KEY repeat=N`.
 * Returns true for the 1st, 2nd, 4th, 8th...: only then fill in the event and append it. */
bool log_begin_counted(struct event *event, enum event_kind kind, uint64_t key);

/* Logs `repeats repeat-key=KEY repeat=N` for each count that has grown since it was logged. */
void log_totals(void);

/* The time that an event appended now would get. */
struct event_time log_now(void);

#endif
