/* A table from words to words that touches only the memory that it fills. Start it zeroed. For one
 * thread at a time. */
#ifndef MPIWHY_STACK_INDEX_H
#define MPIWHY_STACK_INDEX_H

#include <string.h>

#include "stack/memo.h"

enum { INDEX_BITS = 13, INDEX_ENTRIES = UINT16_MAX };

struct index {
    uint16_t count;
    uint16_t heads[1 << INDEX_BITS];
    struct index_entry {
        uint64_t key, value;
        uint16_t next;
    } entries[INDEX_ENTRIES + 1];
};

/* `key` is a result of memo_mix. NULL if absent. */
static inline const uint64_t *index_find(const struct index *index, uint64_t key)
{
    for (size_t at = index->heads[key >> (64 - INDEX_BITS)]; at; at = index->entries[at].next)
        if (__builtin_expect(index->entries[at].key == key, 1))
            return &index->entries[at].value;
    return NULL;
}

static inline bool index_is_full(const struct index *index)
{
    return index->count == INDEX_ENTRIES;
}

/* Does nothing if it is full. It stays whole if a signal handler jumps out of this. */
static inline void index_add(struct index *index, uint64_t key, uint64_t value)
{
    uint16_t *head = &index->heads[key >> (64 - INDEX_BITS)];

    if (index_is_full(index))
        return;
    index->entries[++index->count] = (struct index_entry){ key, value, *head };
    atomic_signal_fence(memory_order_seq_cst);
    *head = index->count;
}

static inline void index_clear(struct index *index)
{
    memset(index->heads, 0, sizeof index->heads);
    atomic_signal_fence(memory_order_seq_cst);
    index->count = 0;
}

#endif
