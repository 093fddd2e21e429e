/* Many small allocations with one lifetime. A zeroed struct is an empty arena. Memory comes
 * zeroed, is aligned for any type of that size and never moves. One thread at a time. */
#ifndef MPIWHY_BASE_ARENA_H
#define MPIWHY_BASE_ARENA_H

#include "base/alloc.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left, total;
};

void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* `items` may be NULL when `count` is 0. */
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Hands all of `from`'s memory to `into`, and leaves `from` empty. */
void arena_adopt(struct arena *into, struct arena *from);

/* Leaves an empty arena that can be used again. */
void arena_free(struct arena *arena);

#endif
