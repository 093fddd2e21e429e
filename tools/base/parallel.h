/* Spreads a loop over the processors. */
#ifndef MPIWHY_BASE_PARALLEL_H
#define MPIWHY_BASE_PARALLEL_H

#include <stddef.h>

struct parallel_loop {
    size_t count;
    /* Called once for each index below `count`. No two calls with one `worker` overlap. */
    void (*body)(size_t index, size_t worker, void *context);
    /* Optional; called now and then on the caller's thread. */
    void (*progress)(size_t done, void *context);
    void *context;
};

/* How many workers a loop of `count` steps gets: at least 1. */
size_t parallel_workers(size_t count);

/* `workers` is from parallel_workers. If threads cannot be made, the caller does all the work. */
void parallel_run(const struct parallel_loop *loop, size_t workers);

#endif
