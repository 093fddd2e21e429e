/* A growable array of any type; zeroed, it is empty. Growth moves the items.
 *
 *     ARRAY(int) ranks = { 0 };
 *     ARRAY_PUSH(&ranks, 3);
 *     ARRAY_PUSH(&pairs, (struct pair){ 1, 2 });
 *     ARRAY_FREE(&ranks);
 *
 * The macros evaluate `array` more than once. */
#ifndef MPIWHY_BASE_ARRAY_H
#define MPIWHY_BASE_ARRAY_H

#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be bracketed */          \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

#define ARRAY_RESERVE(array, needed)                                                               \
    ((array)->items =                                                                              \
         array_reserve((array)->items, &(array)->capacity, needed, ARRAY_ITEM_SIZE(array)))

#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__),     \
     (void)(array)->count++)

#define ARRAY_SORT(array, compare)                                                                 \
    array_sort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare)

#define ARRAY_FREE(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *array_reserve(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* qsort that accepts NULL for an empty array. */
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

#endif
