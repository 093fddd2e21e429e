/* Whose file this is, as a state's header and a log's first line both say. */
#ifndef MPIWHY_LOAD_READ_ORIGIN_H
#define MPIWHY_LOAD_READ_ORIGIN_H

#include "format/event.h"
#include "format/state.h"

#include <stdbool.h>

struct origin {
    char job[STATE_NAME], host[STATE_NAME]; /* safe text */
    uint64_t world, parent_world, parent_comm;
    int rank;
    int size; /* 0 if unknown */
    int pid;
    bool spawned;
    int64_t started_ms;
};

/* Why a file is left out, worded to follow its name; "" when nothing is wrong. */
struct complaint {
    char text[160];
};

/* Keeps the first complaint, and returns false. */
bool complain(struct complaint *complaint, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool origin_from_header(struct origin *origin, const struct state_header *header,
                        struct complaint *complaint);
bool origin_from_start(struct origin *origin, const struct event_line *start,
                       struct complaint *complaint);

/* Whether a file that was taken for rank `rank` of `world` is that. A world of 0 is any. */
bool origin_is(const struct origin *origin, uint64_t world, int rank, struct complaint *complaint);

#endif
