/* Folders of worlds on disk, made by the keeper's own writer. */
#ifndef MPIWHY_TEST_FOLDERS_H
#define MPIWHY_TEST_FOLDERS_H

#include "format/state.h"

struct folder_spec {
    const char *directory, *job;
    uint64_t world;
    int size;
    int started;     /* seconds since 1970 */
    uint64_t parent; /* the world that spawned it, or 0 */
    int host;
    bool unfinished; /* so its copies are in two halves, and their keeper still has its lock */
};

/* Writes one host's file with ranks `first` to `last`, and returns the folder, which lasts until
 * the next call. With `mapped`, they are running ranks' records, put there by rank. */
const char *folder_write(struct folder_spec spec, int first, int last, struct state **mapped);

/* The keeper of the build that this test belongs to. */
const char *folder_keeper(void);

#endif
