#include "keeper/pack.h"

#include "base/alloc.h"
#include "format/event.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

enum { ALIGNMENT = 8, TRIES = 3, PATHS_ALWAYS_KEPT = 512 };

/* What is smaller gains little. Every rank's events are read, and inflating them would be a quarter
 * of a merge. */
enum { DEFLATE_ABOVE = 1024, DEFLATE_EVENTS_ABOVE = 8192 };

static void *extend(struct pack *pack, size_t length)
{
    size_t start = pack->bytes.count;

    pack->bytes.count += (length + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ARRAY_RESERVE(&pack->bytes, pack->bytes.count);
    memset(pack->bytes.items + start, 0, pack->bytes.count - start);
    return pack->bytes.items + start;
}

/* What tells that the rank has not moved, and that its stacks have not been taken anew. */
static uint64_t moment_of(const struct state *state)
{
    return state_progress(state) + __atomic_load_n(&state->watch.flags, __ATOMIC_ACQUIRE) +
           ((uint64_t)__atomic_load_n(&state->watch.look_tick, __ATOMIC_ACQUIRE) << 32);
}

/* Arm may otherwise load the tables before the first moment, or after the second. */
__attribute__((no_sanitize("thread"))) static void keep_load_order(void)
{
    atomic_thread_fence(memory_order_acquire);
}

/* Plain copies come first, since deflating would give the rank time to move. */
static bool take_snapshot(struct pack *snapshot, struct state_section *directory,
                          const struct state *state)
{
    uint64_t before = moment_of(state);

    keep_load_order();
    snapshot->bytes.count = 0;
    for (enum state_section_index i = 0; i < STATE_SECTIONS; i++) {
        directory[i] = STATE_LAYOUT[i].empty;
        directory[i].count = state_count(state, i);
        directory[i].offset = (uint32_t)snapshot->bytes.count;
        size_t length = (size_t)directory[i].count * directory[i].entry_bytes;
        memcpy(extend(snapshot, length), (const char *)state + STATE_LAYOUT[i].empty.offset,
               length);
    }
    keep_load_order();
    return moment_of(state) == before;
}

#define ENTRIES(member) ((__typeof__(&state->member[0]))(copy + directory[SECTION_##member].offset))

/* A large program has thousands of paths to its collectives. Once a rank has ended well, those that
 * nothing else on record refers to are zeroed, and so deflate to next to nothing. */
static void drop_old_paths(char *copy, const struct state_section *directory,
                           const struct state *state)
{
    uint32_t count = directory[SECTION_paths].count;
    if (count <= PATHS_ALWAYS_KEPT || state->summary.stage != STATE_FINALIZED || state->end.how ||
        state->end.code || (state->end.flags & STATE_END_NOT_EXITED))
        return;

    struct state_path *paths = (void *)(copy + directory[SECTION_paths].offset);
    bool *needed = xcalloc(STATE_PATHS, sizeof *needed),
         *calls_on = xcalloc(STATE_PATHS, sizeof *calls_on);
    for (uint32_t i = 0; i < directory[SECTION_collectives].count; i++)
        needed[ENTRIES(collectives)[i].path] = true;
    for (uint32_t i = 0; i < directory[SECTION_requests].count; i++)
        needed[ENTRIES(requests)[i].call.path] = true;
    for (uint32_t i = 0; i < directory[SECTION_teams].count; i++)
        needed[ENTRIES(teams)[i].path] = needed[ENTRIES(teams)[i].last_path] = true;
    for (uint32_t i = count; i-- > 0;) {
        calls_on[paths[i].parent] = true;
        if (needed[i] || (!paths[i].count && !calls_on[i]))
            needed[paths[i].parent] = true;
        else
            paths[i] = (struct state_path){ 0 };
    }
    free(needed);
    free(calls_on);
}

static void set_details_apart(struct pack *snapshot, struct state_section *directory)
{
    struct state_section *events = &directory[SECTION_first_events];
    struct state_section *details = &directory[SECTION_details];
    size_t room = events->count < STATE_DETAIL_BYTES ? events->count : STATE_DETAIL_BYTES;

    details->offset = (uint32_t)snapshot->bytes.count;
    details->count = 0;
    char *apart = extend(snapshot, room);
    char *text = snapshot->bytes.items + events->offset, *end = text + events->count, *kept = text;
    for (const char *line = text, *kind; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((newline ? newline + 1 : end) - line);

        if (newline && details->count + length <= room &&
            event_class_of_line(line, length, &kind) == CLASS_DETAIL) {
            memcpy(apart + details->count, line, length);
            details->count += (uint32_t)length;
            *kept++ = '\n';
        } else {
            kept = (char *)memmove(kept, line, length) + length;
        }
        line += length;
    }
    events->count = (uint32_t)(kept - text);
}

static void repeat_current_calls(struct pack *snapshot, struct state_section *directory,
                                 const struct state *state)
{
    uint32_t threads = directory[SECTION_threads].count;

    directory[SECTION_current_calls].offset = (uint32_t)snapshot->bytes.count;
    directory[SECTION_current_calls].count = threads;
    struct state_call *calls = extend(snapshot, threads * sizeof *calls);
    char *copy = snapshot->bytes.items;
    for (uint32_t i = 0; i < threads; i++) {
        uint32_t current = ENTRIES(threads)[i].current;

        if (current < state_ring_length(i) &&
            state_ring_start(i + 1) <= directory[SECTION_rings].count)
            calls[i] = ENTRIES(rings)[state_ring_start(i) + current];
    }
}

static void add_totals(struct pack *snapshot, struct state_section *directory)
{
    const struct state_section *sites = &directory[SECTION_sites];
    struct state_totals totals =
        state_sum_sites((void *)(snapshot->bytes.items + sites->offset), sites->count);

    directory[SECTION_totals].offset = (uint32_t)snapshot->bytes.count;
    directory[SECTION_totals].count = 1;
    memcpy(extend(snapshot, sizeof totals), &totals, sizeof totals);
}

/* With fixed codes a small section inflates in half the time. */
static size_t deflate_into(struct pack *pack, const char *entries, size_t length)
{
    enum { LEVEL = 1, WINDOW_BITS = 15, MEMORY_LEVEL = 7 };
    z_stream stream = { .next_in = (Bytef *)entries, .avail_in = (uInt)length };

    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL, Z_FIXED) != Z_OK)
        out_of_memory();
    stream.avail_out = (uInt)deflateBound(&stream, length);
    stream.next_out = extend(pack, stream.avail_out);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return stream.total_out;
}

static void add_section(struct pack *pack, struct state_section *section, const char *entries)
{
    size_t start = pack->bytes.count;
    size_t length = (size_t)section->count * section->entry_bytes;

    section->offset = (uint32_t)(start - pack->starts.items[pack->starts.count - 1]);
    bool is_events = section->id == STATE_LAYOUT[SECTION_first_events].empty.id;
    if (length <= (is_events ? DEFLATE_EVENTS_ABOVE : DEFLATE_ABOVE)) {
        memcpy(extend(pack, length), entries, length);
        return;
    }
    section->deflated_bytes = (uint32_t)deflate_into(pack, entries, length);
    pack->bytes.count = start + (section->deflated_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

struct state_header *pack_add(struct pack *pack, const struct state *state)
{
    struct pack snapshot = { 0 };
    struct state_section directory[STATE_SECTIONS];
    size_t start = pack->bytes.count;
    bool is_still = false;

    for (int tries = 0; tries < TRIES && !is_still; tries++)
        is_still = take_snapshot(&snapshot, directory, state);
    /* The tables of a rank that moved may not agree, and only a quiet one's are relied on. */
    struct state_watch *watch = (void *)(snapshot.bytes.items + directory[SECTION_watch].offset);
    if (!is_still)
        watch->flags &= ~(STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED);

    drop_old_paths(snapshot.bytes.items, directory, state);
    set_details_apart(&snapshot, directory);
    repeat_current_calls(&snapshot, directory, state);
    add_totals(&snapshot, directory);

    ARRAY_PUSH(&pack->starts, start);
    extend(pack, sizeof state->header + sizeof directory);
    for (size_t i = 0; i < STATE_SECTIONS; i++)
        add_section(pack, &directory[i], snapshot.bytes.items + directory[i].offset);
    pack_free(&snapshot);

    struct state_header *header = (void *)(pack->bytes.items + start);
    *header = state->header;
    memcpy(header + 1, directory, sizeof directory);
    header->flags |= STATE_COPY;
    header->copy_bytes = (uint32_t)(pack->bytes.count - start);
    header->period_ms = PACK_PERIOD_MS;
    header->copied_ms = nanoseconds(CLOCK_REALTIME) / 1000000;
    header->copied_ns = (uint64_t)nanoseconds(CLOCK_MONOTONIC);
    return header;
}

void pack_seal(struct pack *pack, size_t room, uint64_t lock)
{
    for (size_t i = 0; i < pack->starts.count; i++) {
        size_t start = pack->starts.items[i];
        struct state_header *header = (void *)(pack->bytes.items + start);

        header->bytes = i + 1 < pack->starts.count ? header->copy_bytes : (uint32_t)(room - start);
        header->host_ranks = (uint32_t)pack->starts.count;
        header->lock = lock;
        header->checksum = 0;
        header->checksum = (uint32_t)crc32(0, (const Bytef *)header, header->copy_bytes);
    }
}

void pack_free(struct pack *pack)
{
    ARRAY_FREE(&pack->bytes);
    ARRAY_FREE(&pack->starts);
}
