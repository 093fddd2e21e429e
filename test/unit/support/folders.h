/* Writes a world's folder with the library's own writer. */
#ifndef MPIWHY_TEST_FOLDERS_H
#define MPIWHY_TEST_FOLDERS_H

#include "format/state.h"

#include <stdbool.h>

struct folder_spec {
    const char *directory, *job;
    uint64_t world;
    int size;
    int started;     /* in seconds */
    uint64_t parent; /* 0: it was launched */
    bool unfinished; /* otherwise every rank has finalized */
};

/* Writes ranks `first` to `last`. Returns the folder's path, which the next call overwrites. */
const char *folder_write(struct folder_spec spec, int first, int last);

/* The rank's state file, mapped, for a test to play the rank. */
struct state *folder_map(const char *folder, int rank);

#endif
