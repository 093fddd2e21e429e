#include "files/extents.h"

#include "format/file_path.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* Until a file has this many extents, writes of different lengths stay apart, so that a header
 * which every rank writes has a checksum of its own. */
enum { KEPT_APART = 32 };

/* Guards which file has which entry. What an entry holds is its file's own business. The owners
 * are kept here as well as in the state, which may be wiped. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct state_io *state;
static uint32_t last_serial;
static uint32_t file_owners[STATE_IO_FILES];
static bool file_closed[STATE_IO_FILES];
static uint32_t extent_owners[STATE_IO_EXTENTS];
static _Atomic uint64_t closes;

void extents_init(struct state_io *section)
{
    state = section;
    memset(file_owners, 0, sizeof file_owners);
    memset(extent_owners, 0, sizeof extent_owners);
    atomic_store(&closes, 1);
}

/* The release keeps a reader from seeing the serial before the entry's other fields. */
static void publish(uint32_t *serial, uint32_t value, const void *entry_end)
{
    uint32_t used = (uint32_t)((const char *)entry_end - (const char *)state);

    if (state->used_bytes < used)
        state->used_bytes = used;
    __atomic_store_n(serial, value, __ATOMIC_RELEASE);
}

static bool forget_oldest_closed(void)
{
    size_t oldest = STATE_IO_FILES;

    for (size_t i = 0; i < STATE_IO_FILES; i++)
        if (file_owners[i] && file_closed[i] &&
            (oldest == STATE_IO_FILES || file_owners[i] < file_owners[oldest]))
            oldest = i;
    if (oldest == STATE_IO_FILES)
        return false;
    state->files_dropped++;
    state->files[oldest].serial = 0;
    for (size_t i = 0; i < STATE_IO_EXTENTS; i++)
        if (extent_owners[i] == file_owners[oldest])
            extent_owners[i] = state->extents[i].serial = 0;
    file_owners[oldest] = 0;
    return true;
}

/* Returns `count` when there is no room to be made. */
static size_t claim(uint32_t *owners, size_t count, uint32_t serial, bool may_forget)
{
    do {
        for (size_t i = 0; i < count; i++) {
            if (owners[i] == 0) {
                owners[i] = serial;
                return i;
            }
        }
    } while (may_forget && forget_oldest_closed());
    return count;
}

void extents_open(struct extents *extents, const struct state_io_file *file, const char *path)
{
    pthread_mutex_lock(&lock);
    *extents = (struct extents){ .serial = ++last_serial, .spare = *file };
    file_path_store(extents->spare.path, STATE_IO_PATH, path);
    size_t index = claim(file_owners, STATE_IO_FILES, extents->serial, true);
    if (index < STATE_IO_FILES) {
        file_closed[index] = false;
        extents->entry = &state->files[index];
        *extents->entry = extents->spare;
        publish(&extents->entry->serial, extents->serial, extents->entry + 1);
    } else {
        extents->entry = &extents->spare;
        state->files_dropped++;
        state->used_bytes = sizeof *state;
    }
    pthread_mutex_unlock(&lock);
}

void extents_close(struct extents *extents)
{
    pthread_mutex_lock(&lock);
    extents->entry->flags |= STATE_IO_CLOSED;
    if (extents->entry != &extents->spare)
        file_closed[extents->entry - state->files] = true;
    closes++;
    pthread_mutex_unlock(&lock);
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

static struct state_io_extent *append(struct extents *extents, const struct extent_write *write)
{
    struct state_io_extent *extent = NULL;

    pthread_mutex_lock(&lock);
    /* One file with irregular writes must not push out all that came before it. */
    bool modest = extents->count < STATE_IO_EXTENTS / 2;
    size_t index = claim(extent_owners, STATE_IO_EXTENTS, extents->serial, modest);
    if (index < STATE_IO_EXTENTS) {
        extent = &state->extents[index];
        *extent = (struct state_io_extent){ .call = write->call,
                                            .flags = write->flags,
                                            .site = write->site,
                                            .first = write->first,
                                            .length = write->length,
                                            .repeat = 1,
                                            .begin = write->begin,
                                            .end = write->end };
        extents->count++;
        publish(&extent->serial, extents->serial, extent + 1);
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
    if (extents->entry == &extents->spare ||
        extents->refused_at == atomic_load_explicit(&closes, memory_order_relaxed))
        return NULL;
    extents->recent_length[slot] = write->length;
    return extents->recent[slot] = append(extents, write);
}

bool extents_next(const struct extents *extents, size_t *next, struct state_io_extent *extent)
{
    pthread_mutex_lock(&lock);
    while (*next < STATE_IO_EXTENTS && extent_owners[*next] != extents->serial)
        ++*next;
    bool found = *next < STATE_IO_EXTENTS;
    if (found)
        *extent = state->extents[(*next)++];
    pthread_mutex_unlock(&lock);
    return found;
}
