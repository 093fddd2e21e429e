/* Where a datatype puts its bytes, in a file or in memory. A layout is as large as the calls that
 * built the type, however many bytes it describes, and a look-up is a bisection at each level. */
#ifndef MPIWHY_FILES_LAYOUT_H
#define MPIWHY_FILES_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `count` copies of `size` bytes, `stride` apart from `offset` on. */
struct piece {
    int64_t offset, size, count, stride;
    const struct piece *parts; /* of one copy, in order; NULL if its bytes lie side by side */
    int64_t part_count;
    int64_t before; /* bytes in the parts that come before this one */
};

/* Elements `extent` apart, without end. A zeroed struct is unknown, and needs no freeing. */
struct layout {
    struct piece element;
    int64_t extent;
    struct layout_block *blocks;
    size_t allocated;
    bool failed; /* out of memory, past LAYOUT_BYTES_MAX, or a sum overflowed */
};

enum { LAYOUT_BYTES_MAX = 64 << 20 };

static inline struct piece piece_of_bytes(int64_t offset, int64_t size)
{
    return (struct piece){ .offset = offset, .size = size, .count = 1 };
}

static inline bool layout_is_known(const struct layout *layout)
{
    return !layout->failed && layout->element.size > 0 && layout->element.count > 0;
}

/* Whether all elements together leave no hole. */
static inline bool layout_is_dense(const struct layout *layout)
{
    const struct piece *element = &layout->element;

    return !element->parts && element->count == 1 && element->size == layout->extent;
}

/* Arithmetic for building a layout: an overflow makes it fail. */
int64_t layout_multiply(struct layout *layout, int64_t a, int64_t b);
struct piece layout_shift(struct layout *layout, struct piece piece, int64_t offset);
struct piece layout_repeat(struct layout *layout, struct piece piece, int64_t count,
                           int64_t stride);

/* Room for parts, or NULL; and the piece that they make once they are filled in. */
struct piece *layout_new_parts(struct layout *layout, int64_t count);
struct piece layout_join(struct layout *layout, struct piece *parts, int64_t count);

/* The same bytes as a single copy, which can be repeated without allocating. */
struct piece layout_single(struct layout *layout, struct piece piece);

/* Finds byte `at` of a known layout. Returns how many bytes lie side by side from there, at least;
 * 0 if the offset overflows. */
int64_t layout_locate(const struct layout *layout, int64_t at, int64_t *offset);

void layout_free(struct layout *layout);

#endif
