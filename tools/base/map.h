/* A hash map from any uint64_t to a pointer. A zeroed struct is empty. A NULL value means absent.
 * The map does not own its values. */
#ifndef MPIWHY_BASE_MAP_H
#define MPIWHY_BASE_MAP_H

#include "base/arena.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries; /* in the order of insertion, so that reports are repeatable */
    size_t count;
    uint32_t *slots;
    size_t slot_count;
};

void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);

/* Where the key's value is kept; a new key gets NULL. Valid until the next new key. */
void **map_slot(struct map *map, uint64_t key);

/* For maps whose values are indexes into an array. */
bool map_get_index(const struct map *map, uint64_t key, size_t *index);
void map_put_index(struct map *map, uint64_t key, size_t index);

/* The key's number in the order of insertion. For a map beside a list: a new key gets its count. */
size_t map_number(struct map *map, uint64_t key);

/* The key's value, which for a new key is `size` zeroed bytes of the arena. */
void *map_record(struct map *map, uint64_t key, struct arena *arena, size_t size);

void map_free(struct map *map);

/* Keys made of several parts: hash_mix(hash_mix(0, comm), tag). The order matters. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    uint64_t mixed = (hash * 0xd1342543de82ef95U + 0x9e3779b97f4a7c15U) ^ value;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U;
    return mixed ^ (mixed >> 32);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);
uint64_t hash_text(uint64_t hash, const char *text); /* accepts NULL */

#endif
