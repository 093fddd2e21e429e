#include "files/extents.h"

#include "format/textbuf.h"
#include "record/tables/growth.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* Until a file has this many extents, writes of different lengths stay apart, so that a header
 * which every rank writes has a checksum of its own. */
enum { KEPT_APART = 32 };

/* Guards which file has which entry. What an entry holds is its file's own business. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct state *state;
static _Atomic uint64_t closes;

/* A table's places count from 1. Each is in one list at most. */
struct places {
    uint16_t used, free;
    uint16_t next[STATE_IO_EXTENTS + 1];
};

_Static_assert(STATE_IO_FILES <= STATE_IO_EXTENTS && STATE_IO_EXTENTS < UINT16_MAX, "must fit");

static struct {
    uint32_t last_serial;
    struct places files, extents;
    uint16_t first_extent[STATE_IO_FILES + 1];
    uint16_t oldest_closed, newest_closed, closed_count;
} tables;

void extents_init(struct state *record)
{
    if (state)
        memset(&tables, 0, sizeof tables);
    state = record;
    atomic_store(&closes, 1);
}

/* Returns the place that followed it. */
static uint16_t give_back(struct places *places, uint16_t place)
{
    uint16_t next = places->next[place];

    places->next[place] = places->free;
    places->free = place;
    return next;
}

static void forget_oldest_closed(void)
{
    uint16_t file = tables.oldest_closed;

    state->io.files_dropped++;
    state->files[file - 1].serial = 0;
    for (uint16_t at = tables.first_extent[file]; at; at = give_back(&tables.extents, at))
        state->extents[at - 1].serial = 0;
    tables.oldest_closed = give_back(&tables.files, file);
    tables.closed_count--;
}

/* Returns 0 when there is no room to be made. */
static uint16_t take(struct places *places, enum state_section_index section, bool may_forget)
{
    while (!places->free) {
        if (table_grow(state, section, places->used + 1U))
            places->free = ++places->used;
        else if (may_forget && tables.closed_count)
            forget_oldest_closed();
        else
            return 0;
    }
    uint16_t place = places->free;

    places->free = places->next[place];
    places->next[place] = 0;
    return place;
}

void extents_open(struct extents *extents, const struct state_io_file *file, const char *path)
{
    pthread_mutex_lock(&lock);
    *extents = (struct extents){ .serial = ++tables.last_serial, .spare = *file };
    file_path_store(extents->spare.path, STATE_IO_PATH, path);
    if (tables.closed_count > STATE_IO_CLOSED_KEPT)
        forget_oldest_closed();
    extents->place = take(&tables.files, SECTION_files, true);
    if (extents->place) {
        tables.first_extent[extents->place] = 0;
        extents->entry = &state->files[extents->place - 1];
        *extents->entry = extents->spare;
        /* Release: a reader that sees the serial sees the other fields. */
        __atomic_store_n(&extents->entry->serial, extents->serial, __ATOMIC_RELEASE);
    } else {
        extents->entry = &extents->spare;
        state->io.files_dropped++;
    }
    pthread_mutex_unlock(&lock);
}

void extents_close(struct extents *extents)
{
    pthread_mutex_lock(&lock);
    extents->entry->flags |= STATE_IO_CLOSED;
    if (extents->place) {
        *(tables.closed_count++ ? &tables.files.next[tables.newest_closed]
                                : &tables.oldest_closed) = (uint16_t)extents->place;
        tables.newest_closed = (uint16_t)extents->place;
    }
    closes++;
    pthread_mutex_unlock(&lock);
}

void extents_withdraw(struct extents *extents)
{
    pthread_mutex_lock(&lock);
    extents->entry->serial = 0;
    if (extents->place)
        give_back(&tables.files, (uint16_t)extents->place);
    pthread_mutex_unlock(&lock);
}

/* What leads to the file's extent after `place`, or to its first. */
static uint16_t *link_after(const struct extents *extents, size_t place)
{
    return place ? &tables.extents.next[place] : &tables.first_extent[extents->place];
}

static bool marks_equal(struct state_io_mark a, struct state_io_mark b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* One write that carries on from another, or repeats part of it, with nothing in between. */
static bool join(struct state_io_extent *extent, const struct extent_write *write)
{
    if (extent->repeat != 1 || write->first < extent->first ||
        write->first > extent->first + extent->length)
        return false;
    if (!marks_equal(extent->begin, write->begin) || !marks_equal(extent->end, write->end))
        return false;
    int64_t length = write->first + write->length - extent->first;
    if (length > extent->length)
        extent->length = length;
    return true;
}

/* One more write at the same distance, in the file and in the order of events. */
static bool repeat(struct state_io_extent *extent, const struct extent_write *write)
{
    uint32_t count = extent->repeat;
    int64_t distance = write->first - extent->first;
    int64_t stride = count == 1 ? distance : extent->stride;
    struct state_io_mark step =
        count == 1 ? state_io_mark_after(write->begin, extent->begin, -1U) : extent->step;

    if (count == 0 || count == UINT32_MAX || write->length != extent->length ||
        stride < write->length || stride > STATE_IO_OFFSET_MAX / (count + 1) ||
        distance != stride * count)
        return false;
    if (!marks_equal(write->begin, state_io_mark_after(extent->begin, step, count)) ||
        !marks_equal(write->end, state_io_mark_after(extent->end, step, count)))
        return false;
    extent->stride = stride;
    extent->step = step;
    /* Release: a reader that sees the count sees the stride. */
    __atomic_store_n(&extent->repeat, count + 1, __ATOMIC_RELEASE);
    return true;
}

struct state_io_extent *extents_append(struct extents *extents, const struct extent_write *write)
{
    struct state_io_extent *extent = NULL;

    pthread_mutex_lock(&lock);
    /* One file with irregular writes must not push out all that came before it. */
    bool modest = extents->count < STATE_IO_EXTENTS / 2;
    uint16_t place = take(&tables.extents, SECTION_extents, modest);
    if (place) {
        *link_after(extents, extents->last) = place;
        extents->last = place;
        extent = &state->extents[place - 1];
        *extent = (struct state_io_extent){ .call = write->call,
                                            .flags = write->flags,
                                            .site = write->site,
                                            .first = write->first,
                                            .length = write->length,
                                            .repeat = 1,
                                            .begin = write->begin,
                                            .end = write->end };
        extents->count++;
        __atomic_store_n(&extent->serial, extents->serial, __ATOMIC_RELEASE);
    } else {
        extents->refused_at = closes;
        extents->entry->flags |= STATE_IO_EXTENTS_FULL;
    }
    pthread_mutex_unlock(&lock);
    return extent;
}

struct state_io_extent *extents_add(struct extents *extents, const struct extent_write *write)
{
    size_t slot = (write->site * UINT64_C(0x9e3779b97f4a7c15) >> 32) % EXTENTS_RECENT;
    struct state_io_extent *last = extents->recent[slot];

    if (last && last->site == write->site && last->flags == write->flags) {
        bool apart = last->checksum && write->length != extents->recent_length[slot] &&
                     extents->count < KEPT_APART;
        if (!apart && (join(last, write) || repeat(last, write)))
            return NULL;
    }
    if (!extents->place ||
        extents->refused_at == atomic_load_explicit(&closes, memory_order_relaxed))
        return NULL;
    extents->recent_length[slot] = write->length;
    return extents->recent[slot] = extents_append(extents, write);
}

bool extents_next(const struct extents *extents, size_t *next, struct state_io_extent *extent)
{
    pthread_mutex_lock(&lock);
    *next = *link_after(extents, *next);
    if (*next)
        *extent = state->extents[*next - 1];
    pthread_mutex_unlock(&lock);
    return *next != 0;
}
