#include "record/tables/owners.h"

#include "record/tables/growth.h"
#include "record/tables/handles.h"

_Static_assert((int)STATE_SITES <= OWNED_MAX && OWNED_MAX <= UINT16_MAX, "an entry must fit");
_Static_assert(sizeof(struct state_peer) * OWNED_RUN % 64 == 0 &&
                   sizeof(struct state_site) * OWNED_RUN % 64 == 0,
               "a run is whole cache lines");

static bool needs_run(const struct owners *owners, uint16_t owner)
{
    return owners->next_of[owner] % OWNED_RUN == 0;
}

static int32_t add(struct owners *owners, struct state *state, enum state_section_index section,
                   uint16_t owner)
{
    bool starts_run = needs_run(owners, owner);
    uint32_t entry = starts_run ? owners->runs * OWNED_RUN : owners->next_of[owner];

    if (!table_grow(state, section, entry + 1))
        return -1;
    if (starts_run) {
        owners->of_run[owners->runs++] = owner;
        owners->runs_of_twins += owner != 0;
        keep_order();
    }
    owners->next_of[owner] = (uint16_t)(entry + 1);
    return (int32_t)entry;
}

int32_t owners_add(struct owners *owners, struct state *state, enum state_section_index section)
{
    return add(owners, state, section, 0);
}

/* 0 if there is none. */
static uint16_t twin_of(const struct owners *owners, uint32_t first, uint16_t owner)
{
    uint16_t twin = owners->next_twin[first];

    while (twin && owner_of(owners, twin) != owner)
        twin = owners->next_twin[twin];
    return twin;
}

int32_t owners_find_twin(struct owners *owners, struct state *state,
                         enum state_section_index section, uint32_t first, uint16_t thread)
{
    uint16_t owner = thread;
    int32_t twin = twin_of(owners, first, owner);

    if (!twin && needs_run(owners, owner) &&
        owners->runs_of_twins * OWNED_RUN >= STATE_LAYOUT[section].most / 4)
        twin = twin_of(owners, first, owner = OWNER_SHARED);
    if (!twin && (twin = add(owners, state, section, owner)) > 0) {
        owners->next_twin[twin] = owners->next_twin[first];
        keep_order();
        owners->next_twin[first] = (uint16_t)twin;
    }
    return twin;
}
