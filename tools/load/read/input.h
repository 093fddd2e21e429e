/* What to load, and the files that it leads to. */
#ifndef MPIWHY_LOAD_READ_INPUT_H
#define MPIWHY_LOAD_READ_INPUT_H

#include <stdbool.h>
#include <stddef.h>

struct load_request {
    /* Log directories, folders of jobs, or single files, in any mix. The parts of one job are
     * joined, as when logs were gathered from node-local disks. */
    const char *const *paths;
    size_t path_count;
    /* A job's id or its folder's name; NULL for the newest. Its spawned worlds come with it. */
    const char *job;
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

#endif
