/* What to load. */
#ifndef MPIWHY_LOAD_READ_REQUEST_H
#define MPIWHY_LOAD_READ_REQUEST_H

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

#endif
