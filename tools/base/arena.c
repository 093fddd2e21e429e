#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The large size is one that malloc always takes fresh from the system, and leaves untouched. */
enum {
    BLOCK_BYTES = 64 << 10,
    OWN_BLOCK_BYTES = BLOCK_BYTES / 8,
    LARGE_ARENA_BYTES = 2 << 20,
    LARGE_BLOCK_BYTES = 32 << 20,
};

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

static char *add_block(struct arena *arena, size_t bytes)
{
    struct arena_block *block = xcalloc(1, sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    if (bytes > OWN_BLOCK_BYTES)
        return add_block(arena, bytes);

    /* A type's size is a multiple of its alignment. */
    size_t alignment = size % alignof(max_align_t) ? alignof(uint64_t) : alignof(max_align_t);
    size_t padding = -(uintptr_t)arena->next % alignment;
    if (!arena->next || padding + bytes > arena->left) {
        padding = 0;
        arena->left = arena->total < LARGE_ARENA_BYTES ? BLOCK_BYTES : LARGE_BLOCK_BYTES;
        arena->total += arena->left;
        arena->next = add_block(arena, arena->left);
    }
    char *memory = arena->next + padding;
    arena->next += padding + bytes;
    arena->left -= padding + bytes;
    return memory;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);
    char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_adopt(struct arena *into, struct arena *from)
{
    struct arena_block **end = &from->blocks;
    while (*end)
        end = &(*end)->next;
    *end = into->blocks;
    into->blocks = from->blocks;
    *from = (struct arena){ 0 };
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (struct arena){ 0 };
}
