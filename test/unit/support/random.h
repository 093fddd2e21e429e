/* Repeatable random numbers for property tests. Any value is a good seed. */
#ifndef MPIWHY_TEST_RANDOM_H
#define MPIWHY_TEST_RANDOM_H

#include "base/map.h"

static inline uint64_t random_next(uint64_t *seed)
{
    *seed = hash_mix(*seed, 1);
    return *seed;
}

static inline size_t random_below(uint64_t *seed, size_t limit)
{
    return random_next(seed) % limit;
}

#endif
