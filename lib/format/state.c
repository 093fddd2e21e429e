#include "format/state.h"
#include "format/calls.h"
#include "format/event.h"

#include <stdatomic.h>
#include <string.h>

#define PLACE(id, member, type, count) id, 1, sizeof(type), count, offsetof(struct state, member), 0
#define ONE(id, member, type) { { PLACE(id, member, type, 1) }, 1, 1 },
#define TABLE(id, member, type, reserved, most) { { PLACE(id, member, type, 0) }, reserved, most },

const struct state_layout STATE_LAYOUT[STATE_SECTIONS] = { STATE_SECTION_LIST(ONE, TABLE) };

void state_describe(struct state *state)
{
    struct state_header *header = &state->header;

    header->version = STATE_VERSION;
    header->bytes = STATE_BYTES;
    header->directory_offset = offsetof(struct state, directory);
    header->directory_count = STATE_SECTIONS;
    header->directory_entry_bytes = sizeof(struct state_section);
    for (size_t i = 0; i < STATE_SECTIONS; i++)
        state->directory[i] = STATE_LAYOUT[i].empty;
    atomic_thread_fence(memory_order_release);
    memcpy(header->magic, STATE_MAGIC, sizeof header->magic);
}

bool state_site_counts(const struct state_site *site)
{
    enum call_kind kind = call_kind(site->call);

    return (site->calls || site->samples) && kind != CALL_KIND_INIT && kind != CALL_KIND_FINALIZE;
}

struct state_totals state_sum_sites(const struct state_site *sites, size_t count)
{
    struct state_totals totals = { 0 };

    for (const struct state_site *site = sites; site < sites + count; site++) {
        totals.calls += state_site_counts(site) ? site->calls : 0;
        totals.bytes += state_site_counts(site) ? site->bytes : 0;
    }
    return totals;
}

uint64_t state_progress(const struct state *state)
{
    uint64_t sum = __atomic_load_n(&state->summary.spilled_progress, __ATOMIC_RELAXED);

    for (uint32_t i = 0; i < state_count(state, SECTION_threads); i++)
        sum += __atomic_load_n(&state->threads[i].progress, __ATOMIC_RELAXED);
    return sum;
}

size_t state_events_unroll(const char *ring, size_t size, uint64_t latest_bytes, char *text)
{
    if (latest_bytes <= size && latest_bytes + EVENT_LINE_MAX <= STATE_LATEST_EVENT_BYTES) {
        memcpy(text, ring, latest_bytes);
        return latest_bytes;
    }
    if (size <= EVENT_LINE_MAX)
        return 0;

    /* The next line may be half written over the oldest. */
    size_t length = size - EVENT_LINE_MAX;
    size_t start = (latest_bytes - length) % size;
    size_t before_end = size - start < length ? size - start : length;
    memcpy(text, ring + start, before_end);
    memcpy(text + before_end, ring, length - before_end);

    const char *cut = memchr(text, '\n', length);
    length -= cut ? (size_t)(cut + 1 - text) : length;
    memmove(text, cut ? cut + 1 : text, length);
    return length;
}
