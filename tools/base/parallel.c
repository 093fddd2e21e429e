#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { BATCH = 64, WORKERS_MAX = 64 };

struct worker {
    const struct parallel_loop *loop;
    atomic_size_t *next;
    size_t number;
    pthread_t thread;
    bool started;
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

static void *work(void *argument)
{
    const struct worker *worker = argument;
    const struct parallel_loop *loop = worker->loop;
    for (size_t first = 0; (first = atomic_fetch_add(worker->next, BATCH)) < loop->count;) {
        if (worker->number == 0 && loop->progress)
            loop->progress(first, loop->context);
        for (size_t i = first; i < first + BATCH && i < loop->count; i++)
            loop->body(i, worker->number, loop->context);
    }
    return NULL;
}

void parallel_run(const struct parallel_loop *loop, size_t workers)
{
    atomic_size_t next = 0;
    struct worker team[WORKERS_MAX] = { { .loop = loop, .next = &next } };
    for (size_t i = 1; i < workers; i++) {
        team[i] = (struct worker){ .loop = loop, .next = &next, .number = i };
        team[i].started = pthread_create(&team[i].thread, NULL, work, &team[i]) == 0;
    }
    work(&team[0]);
    for (size_t i = 1; i < workers; i++)
        if (team[i].started)
            pthread_join(team[i].thread, NULL);
}
