#include "format/state.h"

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
    memcpy(header->magic, STATE_MAGIC, sizeof header->magic);
}

uint64_t state_progress(const struct state *state)
{
    uint64_t sum = __atomic_load_n(&state->summary.spilled_progress, __ATOMIC_RELAXED);

    for (uint32_t i = 0; i < state_count(state, SECTION_threads); i++)
        sum += __atomic_load_n(&state->threads[i].progress, __ATOMIC_RELAXED);
    return sum;
}
