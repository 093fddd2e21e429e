#include "load/read/reader.h"

#include "base/array.h"
#include "format/state_watch.h"

/* An address, freed of where its object happened to be loaded. */
struct location {
    const struct place *script;
    struct symbols_object *object;
    uint64_t offset;
};

int script_line_compare(const void *a, const void *b)
{
    const struct script_line *first = a;
    const struct script_line *second = b;
    return COMPARE(first->address, second->address);
}

static struct location locate(const struct address_map *map, uint64_t address)
{
    for (size_t i = map->mapping_count; i-- > 0;) {
        const struct mapping *mapping = &map->mappings[i];
        uint64_t offset = address - mapping->bias - ((uint64_t)map->pages[i] << MAPPING_PAGE_SHIFT);
        if (offset - mapping->start < mapping->end - mapping->start)
            return (struct location){ .object = mapping->object, .offset = offset };
    }
    struct script_line key = { .address = address };
    const struct script_line *line =
        map->script_count
            ? bsearch(&key, map->scripts, map->script_count, sizeof key, script_line_compare)
            : NULL;
    return (struct location){ .script = line ? line->place : NULL, .offset = address };
}

static const struct place *resolve(struct symbols *symbols, struct location location)
{
    return location.script ? location.script
                           : symbols_resolve(symbols, location.object, location.offset);
}

bool address_map_is_in_binary(const struct address_map *map, uint64_t address)
{
    return locate(map, address).object != NULL;
}

const struct place *address_map_place(const struct address_map *map, struct symbols *symbols,
                                      uint64_t address)
{
    return resolve(symbols, locate(map, address));
}

const struct stack *address_map_stack(const struct address_map *map, struct symbols *symbols,
                                      struct map *seen, const uint64_t *addresses, size_t count)
{
    struct location locations[STATE_STACK_FRAMES];
    uint64_t key = count;
    for (size_t i = 0; i < count; i++) {
        locations[i] = locate(map, addresses[i]);
        key = hash_mix(key, (uintptr_t)locations[i].script | (uintptr_t)locations[i].object);
        key = hash_mix(key, locations[i].offset);
    }
    void **slot = map_slot(seen, key);
    if (!*slot) {
        const struct place *frames[STATE_STACK_FRAMES] = { 0 };
        for (size_t i = 0; i < count; i++)
            frames[i] = resolve(symbols, locations[i]);
        *slot = (void *)symbols_stack(symbols, frames, count);
    }
    return *slot;
}
