#include "record/log_queue.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "record/log.h"

/* A line's first byte is stored last, so the reader stops at a NUL. */
static char lines[LOG_BYTES_MAX + 1];
static atomic_size_t used;

static char *reserve(size_t length, size_t limit)
{
    size_t offset = atomic_load(&used);
    do {
        if (offset + length > limit)
            return NULL;
    } while (!atomic_compare_exchange_weak(&used, &offset, offset + length));
    return lines + offset;
}

bool log_queue_add(const struct event *event, struct event_time time, size_t limit)
{
    char line[EVENT_LINE_MAX];
    size_t length = event_format(event, time, line);

    /* A handler that never returned to an unfinished line would hide all lines after it. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    char *place = reserve(length, limit);
    if (place) {
        memcpy(place + 1, line + 1, length - 1);
        __atomic_store_n(place, line[0], __ATOMIC_RELEASE);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return place != NULL;
}

const char *log_queue_read(size_t offset, size_t *length)
{
    const char *end = lines + offset;
    while (__atomic_load_n(end, __ATOMIC_ACQUIRE) != '\0') {
        while (*end++ != '\n')
            continue;
    }
    *length = (size_t)(end - (lines + offset));
    return lines + offset;
}
