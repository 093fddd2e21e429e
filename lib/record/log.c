#include "record/log.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

#include "record/doze.h"
#include "record/log_queue.h"
#include "record/store.h"
#include "record/store_thread.h"

static int64_t wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct event_time log_now(void)
{
    static _Atomic int64_t first_ms;
    int64_t now = doze_now_ms();
    int64_t first = 0;
    if (atomic_compare_exchange_strong(&first_ms, &first, now))
        first = now;
    return (struct event_time){ .wall_ms = wall_ms(), .elapsed_ms = now - first };
}

static bool mark_full(void)
{
    static atomic_bool marked;
    if (atomic_exchange(&marked, true))
        return false;
    struct event event;
    event_begin(&event, "log-full");
    event_add_int(&event, "limit", LOG_BYTES_MAX);
    return log_queue_add(&event, log_now(), LOG_BYTES_MAX);
}

/* Returns whether there is something new to write. */
static bool queue(const struct event *event, size_t limit)
{
    return !store_is_forked() && (log_queue_add(event, log_now(), limit) || mark_full());
}

static void append(const struct event *event, size_t limit, bool wait)
{
    int saved = errno;
    if (queue(event, limit)) {
        if (wait && !store_is_buffered())
            store_thread_wait(STORE_TASK_ROUND);
        else
            store_thread_ask(STORE_TASK_ROUND);
    }
    errno = saved;
}

void log_append(const struct event *event)
{
    append(event, LOG_BYTES_MAX - LOG_BYTES_RESERVED, true);
}

/* Objects come by the hundred at start-up, and a program that loads thousands must still leave
 * room for its end. */
void log_append_reserved(const struct event *event)
{
    bool bulk = event_is(event, "object") || event_is(event, "script");
    append(event, bulk ? LOG_BYTES_MAX - LOG_BYTES_RESERVED / 4 : LOG_BYTES_MAX, !bulk);
}
