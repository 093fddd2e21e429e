#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { BATCH = 64, WORKERS_MAX = 64 };

struct loop {
    size_t count;
    parallel_body *body;
    void *context;
    atomic_size_t next, helpers;
};

size_t parallel_workers(size_t count)
{
    cpu_set_t allowed;
    size_t workers = WORKERS_MAX; /* the call fails when there are too many to list */
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < WORKERS_MAX)
        workers = (size_t)CPU_COUNT(&allowed);
    size_t batches = count / BATCH + 1;
    return batches < workers ? batches : workers;
}

static void work(struct loop *loop, size_t worker)
{
    for (size_t first = 0; (first = atomic_fetch_add(&loop->next, BATCH)) < loop->count;)
        for (size_t i = first; i < first + BATCH && i < loop->count; i++)
            loop->body(i, worker, loop->context);
}

static void *help(void *argument)
{
    struct loop *loop = argument;
    work(loop, ++loop->helpers);
    return NULL;
}

void parallel_run(size_t count, size_t workers, parallel_body *body, void *context)
{
    struct loop loop = { count, body, .context = context };
    pthread_t helpers[WORKERS_MAX];
    size_t started = 0;
    for (size_t i = 1; i < workers; i++)
        started += pthread_create(&helpers[started], NULL, help, &loop) == 0;
    work(&loop, 0);
    while (started)
        pthread_join(helpers[--started], NULL);
}
