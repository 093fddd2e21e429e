/* What one rank's addresses stand for: the `object` and `script` lines of its log. */
#ifndef MPIWHY_LOAD_READ_ADDRESS_MAP_H
#define MPIWHY_LOAD_READ_ADDRESS_MAP_H

#include "base/map.h"
#include "load/symbols/symbols.h"

struct mapping {
    uint64_t start, end, bias;
    struct symbols_object *object;
};

struct script_line {
    uint64_t address;
    const struct place *place;
};

struct address_map {
    const struct mapping *mappings;    /* a later one hides an earlier */
    const struct script_line *scripts; /* by address */
    uint32_t mapping_count, script_count;
};

int script_line_compare(const void *a, const void *b);

const struct place *address_map_place(const struct address_map *map, struct symbols *symbols,
                                      uint64_t address);

/* `count` is at most STATE_STACK_FRAMES. `seen` is the calling thread's own, and spares it the
 * resolver's lock for a stack that it has met before. */
const struct stack *address_map_stack(const struct address_map *map, struct symbols *symbols,
                                      struct map *seen, const uint64_t *addresses, size_t count);

#endif
