/* The rank's log, and its voice on standard error.
 *
 * Every function may be called from any thread or signal handler, allocates nothing and preserves
 * errno. Events appended before store_open are kept for it. In a forked child nothing is logged.
 *
 *   struct event event;
 *   event_begin(&event, "abort");
 *   event_add_int(&event, "code", code);
 *   log_append_reserved(&event);
 */
#ifndef MPIWHY_RECORD_LOG_H
#define MPIWHY_RECORD_LOG_H

#include "format/event.h"

enum {
    LOG_BYTES_MAX = 512 * 1024,
    LOG_BYTES_RESERVED = 128 * 1024, /* the part of it that log_append leaves alone */
};

/* Stamps the event and queues it. With mapped state it is in the file on return; with buffered
 * state it follows at once, but the caller does not wait. When the log is full, one `log-full`
 * event says so and the rest are dropped. */
void log_append(const struct event *event);

/* As log_append, but may use the reserve: for `object`, `script` and how the rank ended. */
void log_append_reserved(const struct event *event);

/* For what can happen a million times. Counts an occurrence of `key`, a hash of whatever makes two
 * of them the same (say file, call and site), and begins `event` with `repeat-key=KEY repeat=N`.
 * Returns true for the 1st, 2nd, 4th, 8th...: only then fill in the event and append it.
 * store_finish logs the totals as `repeats repeat-key=KEY repeat=N`. */
bool log_begin_counted(struct event *event, const char *kind, uint64_t key);

/* Prints "mpiwhy: TEXT\n" on standard error in one write, with control characters replaced. If
 * the program has put another file in its place, the line goes to the original. */
void log_say(const char *text);

/* As log_say, but only the first rank of the world to raise `topic`, a word, prints; where ranks
 * share no folder, the first on each host. It does not wait for the line to be printed. */
void log_say_once(const char *topic, const char *text);

/* The time that an event appended now would get. */
struct event_time log_now(void);

#endif
