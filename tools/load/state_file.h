/* Reads parts of a state file into the same places of a `struct state` that the caller lends. */
#ifndef MPIWHY_LOAD_STATE_FILE_H
#define MPIWHY_LOAD_STATE_FILE_H

#include "load/input.h"
#include "load/origin.h"

struct state_file {
    struct open_input input;
    struct state *state;
    struct origin origin;
};

/* Room for a state, aligned as it must be. Release it with free(). */
struct state *state_scratch_create(void);

/* Reads and checks the header. Also reads, unchecked, the summary, watch, end and threads. */
bool state_file_open(struct state_file *file, const struct input *input, struct state *state,
                     struct complaint *complaint);

/* Reads `count` entries from `first` on, which points into the lent state. Returns `count`, or 0 if
 * they are not all there. */
#define STATE_FILE_READ(file, first, count) state_file_read(file, first, count, sizeof *(first))
size_t state_file_read(struct state_file *file, void *first, size_t count, size_t size);

/* False, with a complaint, if the file is short or a read has failed. */
bool state_file_is_whole(const struct state_file *file, struct complaint *complaint);

void state_file_close(struct state_file *file);

/* What two readings of a rank are compared by. */
struct pulse {
    uint64_t heartbeat;
    uint64_t progress; /* moves twice for each call */
    double idle_seconds;
    bool quiet, ended, buffered;
};

/* `state` is as state_file_open left it. */
struct pulse state_pulse(const struct state *state);

/* Reopens the file, so that a network file system has to fetch it anew. */
bool state_file_pulse(const struct input *input, struct state *scratch, struct pulse *pulse);

#endif
