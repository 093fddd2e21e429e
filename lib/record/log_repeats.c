#include "record/log_repeats.h"

#include <stdatomic.h>

#include "record/log.h"
#include "record/log_queue.h"

enum { KEYS_MAX = 256 };

struct repeat {
    _Atomic uint64_t key; /* 0 when free */
    _Atomic uint64_t count;
    _Atomic uint64_t logged;
};

static struct repeat repeats[KEYS_MAX];

/* NULL when the table is full. */
static struct repeat *find(uint64_t key)
{
    for (unsigned probe = 0; probe < KEYS_MAX; probe++) {
        struct repeat *repeat = &repeats[(key + probe) % KEYS_MAX];
        uint64_t found = atomic_load(&repeat->key);
        if (found == 0 && atomic_compare_exchange_strong(&repeat->key, &found, key))
            return repeat;
        if (found == key)
            return repeat;
    }
    return NULL;
}

static void begin(struct event *event, const char *kind, uint64_t key, uint64_t count)
{
    event_begin(event, kind);
    event_add_hex(event, "repeat-key", key);
    event_add_int(event, "repeat", (int64_t)count);
}

/* Keys past the table's size are not counted: the log's cap bounds them. */
bool log_begin_counted(struct event *event, const char *kind, uint64_t key)
{
    key = key ? key : 1;
    struct repeat *repeat = find(key);
    uint64_t count = repeat ? atomic_fetch_add(&repeat->count, 1) + 1 : 1;
    if (count & (count - 1))
        return false;
    if (repeat)
        atomic_store(&repeat->logged, count);
    begin(event, kind, key, count);
    return true;
}

void log_repeats_queue_totals(void)
{
    for (struct repeat *repeat = repeats; repeat < repeats + KEYS_MAX; repeat++) {
        uint64_t count = atomic_load(&repeat->count);
        if (count == 0 || atomic_exchange(&repeat->logged, count) == count)
            continue;
        struct event event;
        begin(&event, "repeats", atomic_load(&repeat->key), count);
        log_queue_add(&event, log_now(), LOG_BYTES_MAX - LOG_BYTES_RESERVED / 8);
    }
}
