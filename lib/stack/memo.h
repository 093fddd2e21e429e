/* A fixed table from words to words, with no lock, for any thread or signal handler. Nothing is
 * ever removed. Neither a key nor a value may be 0. Start it zeroed. */
#ifndef MPIWHY_STACK_MEMO_H
#define MPIWHY_STACK_MEMO_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MEMO_BITS = 14, MEMO_SLOTS = 1 << MEMO_BITS, MEMO_ENTRIES = MEMO_SLOTS / 2 };

struct memo {
    struct {
        _Atomic uint64_t key;
        _Atomic uint64_t value;
    } slots[MEMO_SLOTS];
    atomic_uint count;
};

/* Folds `word` into `key`, for keys with several parts. */
static inline uint64_t memo_mix(uint64_t key, uint64_t word)
{
    return ((key << 31 | key >> 33) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t memo_home(uint64_t key)
{
    return memo_mix(0, key) >> (64 - MEMO_BITS);
}

/* 0 if absent. */
static inline uint64_t memo_get(struct memo *memo, uint64_t key)
{
    for (size_t i = memo_home(key);; i = (i + 1) % MEMO_SLOTS) {
        uint64_t found = atomic_load_explicit(&memo->slots[i].key, memory_order_relaxed);

        if (__builtin_expect(found == key, 1))
            return atomic_load_explicit(&memo->slots[i].value, memory_order_acquire);
        if (found == 0)
            return 0;
    }
}

bool memo_is_full(struct memo *memo);

/* Adds or replaces. False if there is no room to add. */
bool memo_put(struct memo *memo, uint64_t key, uint64_t value);

#endif
