/* The part of a rank's record that holds its events, as lines of format/event.h.
 *
 * `first_events` keeps the start of the rank's life, and every line that defines addresses. Later
 * events go round `latest_events`, so that a job of any length still has its last minute.
 */
#ifndef MPIWHY_FORMAT_STATE_EVENTS_H
#define MPIWHY_FORMAT_STATE_EVENTS_H

#include <stddef.h>
#include <stdint.h>

enum {
    STATE_FIRST_EVENT_BYTES = 640 * 1024,
    STATE_LATEST_EVENT_BYTES = 384 * 1024,
    STATE_DETAIL_BYTES = 64 * 1024,
};

struct state_events {
    uint64_t latest_bytes; /* ever put in the ring */
    uint64_t reports;      /* events that a person should read, which the rank gets a log for */
};

/* Copies the whole lines of a ring of `size` bytes to `text`, oldest first, and returns their
 * length: at most `size`. */
size_t state_events_unroll(const char *ring, size_t size, uint64_t latest_bytes, char *text);

#endif
