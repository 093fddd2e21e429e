#include "base/map.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 8 };

/* A slot holds an entry's index plus one, or 0. At most half of the slots are in use. */
static uint32_t *find_slot(const struct map *map, uint64_t key)
{
    size_t mask = map->slot_count - 1;
    size_t at = hash_mix(0, key) & mask;
    while (map->slots[at] && map->entries[map->slots[at] - 1].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(struct map *map)
{
    map->slot_count = map->slot_count ? 2 * map->slot_count : FIRST_SLOT_COUNT;
    if (map->slot_count > UINT32_MAX)
        out_of_memory();
    map->entries = xreallocarray(map->entries, map->slot_count / 2, sizeof *map->entries);
    free(map->slots);
    map->slots = xcalloc(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < map->count; i++)
        *find_slot(map, map->entries[i].key) = (uint32_t)i + 1;
}

void *map_get(const struct map *map, uint64_t key)
{
    uint32_t slot = map->count ? *find_slot(map, key) : 0;
    return slot ? map->entries[slot - 1].value : NULL;
}

void **map_slot(struct map *map, uint64_t key)
{
    uint32_t *slot = map->count ? find_slot(map, key) : NULL;
    if (!slot || !*slot) {
        if (map->count == map->slot_count / 2)
            grow(map);
        slot = find_slot(map, key);
        map->entries[map->count++] = (struct map_entry){ .key = key };
        *slot = (uint32_t)map->count;
    }
    return &map->entries[*slot - 1].value;
}

size_t map_number(struct map *map, uint64_t key)
{
    const char *value = (const char *)map_slot(map, key);
    return (size_t)(value - (const char *)map->entries) / sizeof *map->entries;
}

void *map_record(struct map *map, uint64_t key, struct arena *arena, size_t size)
{
    void **slot = map_slot(map, key);
    if (!*slot)
        *slot = arena_alloc(arena, 1, size);
    return *slot;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    *map_slot(map, key) = value;
}

bool map_get_index(const struct map *map, uint64_t key, size_t *index)
{
    uintptr_t value = (uintptr_t)map_get(map, key);
    if (value)
        *index = value - 1;
    return value != 0;
}

void map_put_index(struct map *map, uint64_t key, size_t index)
{
    map_put(map, key, (void *)(uintptr_t)(index + 1)); /* NOLINT(performance-no-int-to-ptr) */
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct map){ 0 };
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    const char *next = bytes;
    hash = hash_mix(hash, length);
    for (; length >= sizeof(uint64_t); next += sizeof(uint64_t), length -= sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, next, sizeof word);
        hash = (hash ^ word) * 0xd6e8feb86659fd93U;
        hash ^= hash >> 29;
    }
    uint64_t tail = 0;
    if (length)
        memcpy(&tail, next, length);
    return hash_mix(hash, tail);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash_mix(hash, UINT64_MAX);
}
