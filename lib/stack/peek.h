/* Reads this process's memory at addresses that may be wrong, or unmapped at any moment.
 * Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_PEEK_H
#define MPIWHY_STACK_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PEEK_BLOCK = 256, PEEK_BLOCKS = 8 };

/* Saves system calls over a short run of reads. Start it zeroed. */
struct peek_cache {
    uint64_t addresses[PEEK_BLOCKS];
    unsigned char blocks[PEEK_BLOCKS][PEEK_BLOCK];
};

/* False unless all of it could be read. */
bool peek(uint64_t address, void *buffer, size_t size);
bool peek_cached(struct peek_cache *cache, uint64_t address, void *buffer, size_t size);

/* 0 when it cannot be read. */
uint64_t peek_word(uint64_t address);

/* Copies as much of a string as can be read and fits, and terminates it. */
void peek_string(uint64_t address, char *buffer, size_t size);

#endif
