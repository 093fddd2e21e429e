/* Spreads a loop over the processors. */
#ifndef MPIWHY_BASE_PARALLEL_H
#define MPIWHY_BASE_PARALLEL_H

#include <stddef.h>

/* Called once for each index of the loop. No two calls with one `worker` overlap, and worker 0 is
 * the caller's thread. */
typedef void parallel_body(size_t index, size_t worker, void *context);

/* How many workers a loop of `count` steps gets: at least 1. */
size_t parallel_workers(size_t count);

/* `workers` is from parallel_workers. If threads cannot be made, the caller does all the work. */
void parallel_run(size_t count, size_t workers, parallel_body *body, void *context);

#endif
