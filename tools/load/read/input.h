/* What to load, the files that it leads to, and whose they are. */
#ifndef MPIWHY_LOAD_READ_INPUT_H
#define MPIWHY_LOAD_READ_INPUT_H

#include "format/event.h"
#include "format/state.h"

struct load_request {
    /* Log directories, folders of jobs, or single files, in any mix. The parts of one job are
     * joined, as when logs were gathered from node-local disks. */
    const char *const *paths;
    size_t path_count;
    /* A job's id or its folder's name; NULL for the newest. Its spawned worlds come with it. */
    const char *job;
    /* Other users' jobs in a shared tree count too, where they may be read. */
    bool every_user;
    /* Optional. Called on the caller's thread, some times a second, and last with done == total. */
    void (*progress)(size_t done, size_t total, void *context);
    void *context;
};

/* A host's file or a rank's log, on disk or (for tests and fuzzers) in memory. */
struct input {
    const char *path;  /* NULL if the rank has no such file */
    const void *bytes; /* if not NULL, stands in for the file */
    size_t size;
};

struct rank_input {
    int number;
    struct input state, log;
};

/* By number, for sorting. */
int rank_input_compare(const void *a, const void *b);

struct open_input {
    const char *bytes;
    size_t size;
    int descriptor;
    int error; /* the errno of the first failure, or 0 */
};

bool input_open(const struct input *input, struct open_input *opened);

/* False unless all `size` bytes were read; the rest of `buffer` is then zeroed. */
bool input_read(struct open_input *opened, void *buffer, size_t size, size_t offset);

void input_close(struct open_input *opened);

/* Whose file this is, as a record's header and a log's first line both say. */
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
