/* Finds the calling thread's return addresses in some nanoseconds each, by remembering for every
 * address how its frame is laid out. For one thread at a time. May change errno. */
#ifndef MPIWHY_STACK_WALK_H
#define MPIWHY_STACK_WALK_H

#include <stddef.h>
#include <stdint.h>

/* Stores where on the stack the return addresses lie, innermost first, from the frame that ends at
 * `cfa` outwards. Reads nothing outside the thread's stack, and so finds none on a coroutine's. */
size_t walk_stack(const void *cfa, const uint64_t **slots, size_t max);

#endif
