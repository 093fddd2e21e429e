#include "record/tables/log.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "format/secrets.h"
#include "record/tables/growth.h"
#include "system/futex.h"
#include "system/kernel_file.h"

enum { FIRST_BYTES = 32 * 1024, REPEATS_MAX = 256 };

/* The record can turn to zeros, so it only gets copies of the lengths. */
static struct {
    struct state *state;
    pid_t process;
    atomic_flag is_busy;
    size_t first_bytes, first_bytes_of_events;
    uint64_t latest_bytes, reports;
} events;

static struct repeat {
    _Atomic uint64_t key; /* 0 when free */
    _Atomic uint64_t count;
    _Atomic uint64_t logged;
} repeats[REPEATS_MAX];

/* Only the rank knows them, and an error message may repeat one. */
static struct secrets secrets;

static void learn_secrets(void)
{
    static char command[sizeof secrets.values];

    secrets_from_environment(&secrets, environ);
    if (kernel_file_read("/proc/self", "cmdline", command, sizeof command)) {
        size_t length = sizeof command;
        while (length > 1 && !command[length - 2])
            length--;
        secrets_from_command(&secrets, command, length);
    }
}

void log_start(struct state *state)
{
    learn_secrets();
    events.process = getpid();
    events.state = state;
}

struct event_time log_now(void)
{
    static _Atomic int64_t first_ms;
    struct timespec wall;
    int64_t now = monotonic_ms();
    int64_t first = 0;

    if (atomic_compare_exchange_strong(&first_ms, &first, now))
        first = now;
    clock_gettime(CLOCK_REALTIME, &wall);
    return (struct event_time){ (int64_t)wall.tv_sec * 1000 + wall.tv_nsec / 1000000, now - first };
}

static bool add_to_first(struct state *state, const char *line, size_t length)
{
    size_t at = events.first_bytes;

    if (!table_make_room(state, SECTION_first_events, (uint32_t)(at + length)))
        return false;
    memcpy(state->first_events + at, line, length);
    events.first_bytes += length;
    return table_grow(state, SECTION_first_events, (uint32_t)events.first_bytes);
}

/* Returns false if this line, or an older one, is lost. */
static bool add_to_latest(struct state *state, const char *line, size_t length)
{
    enum { SIZE = STATE_LATEST_EVENT_BYTES };
    uint64_t end = events.latest_bytes + length;
    size_t at = events.latest_bytes % SIZE;
    size_t before_end = SIZE - at < length ? SIZE - at : length;
    bool has_room_for_more = end + EVENT_LINE_MAX <= SIZE;

    if (!table_grow(state, SECTION_latest_events, has_room_for_more ? (uint32_t)end : SIZE))
        return false;
    memcpy(state->latest_events + at, line, before_end);
    memcpy(state->latest_events, line + before_end, length - before_end);
    events.latest_bytes = end;
    __atomic_store_n(&state->events.latest_bytes, end, __ATOMIC_RELEASE);
    return has_room_for_more;
}

static bool add(struct state *state, const struct event *event, const char *line, size_t length)
{
    bool is_kept;

    if (event_class(event->kind) == CLASS_DEFINITION)
        return add_to_first(state, line, length);
    if (events.first_bytes_of_events < FIRST_BYTES) {
        events.first_bytes_of_events += length;
        is_kept = add_to_first(state, line, length);
    } else {
        is_kept = add_to_latest(state, line, length);
    }
    events.reports += event_class(event->kind) == CLASS_REPORT;
    __atomic_store_n(&state->events.reports, events.reports, __ATOMIC_RELEASE);
    return is_kept;
}

void log_append(const struct event *event)
{
    if (!events.state || events.process != getpid())
        return;
    int saved_errno = errno;
    char line[EVENT_LINE_MAX];
    size_t length = event_format(event, log_now(), line);
    sigset_t blocked, before;

    secrets_mask_events(&secrets, line, length, false);
    /* No handler may wait for the lock of its own thread. SIGBUS mends a truncated record. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    while (atomic_flag_test_and_set(&events.is_busy))
        sched_yield();
    if (!add(events.state, event, line, length))
        __atomic_fetch_or(&events.state->summary.gaps, STATE_GAP_EVENTS, __ATOMIC_RELAXED);
    atomic_flag_clear(&events.is_busy);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
}

/* NULL when the table is full. */
static struct repeat *find_repeat(uint64_t key)
{
    for (unsigned probe = 0; probe < REPEATS_MAX; probe++) {
        struct repeat *repeat = &repeats[(key + probe) % REPEATS_MAX];
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&repeat->key, &found, key) || found == key)
            return repeat;
    }
    return NULL;
}

static void begin_repeat(struct event *event, enum event_kind kind, uint64_t key, uint64_t count)
{
    event_begin(event, kind);
    event_add_hex(event, FIELD_repeat_key, key);
    event_add_int(event, FIELD_repeat, (int64_t)count);
}

/* Keys past the table's size are not counted: the ring bounds them. */
bool log_begin_counted(struct event *event, enum event_kind kind, uint64_t key)
{
    key = key ? key : 1;
    struct repeat *repeat = find_repeat(key);
    uint64_t count = repeat ? atomic_fetch_add(&repeat->count, 1) + 1 : 1;

    if (count & (count - 1))
        return false;
    if (repeat)
        atomic_store(&repeat->logged, count);
    begin_repeat(event, kind, key, count);
    return true;
}

void log_totals(void)
{
    for (struct repeat *repeat = repeats; repeat < repeats + REPEATS_MAX; repeat++) {
        uint64_t count = atomic_load(&repeat->count);
        struct event event;

        if (count == 0 || atomic_exchange(&repeat->logged, count) == count)
            continue;
        begin_repeat(&event, EVENT_repeats, atomic_load(&repeat->key), count);
        log_append(&event);
    }
}
