#include "files/layout.h"

#include <stdlib.h>

struct layout_block {
    struct layout_block *next;
    struct piece parts[];
};

int64_t layout_multiply(struct layout *layout, int64_t a, int64_t b)
{
    int64_t product;

    layout->failed |= __builtin_mul_overflow(a, b, &product);
    return product;
}

struct piece layout_shift(struct layout *layout, struct piece piece, int64_t offset)
{
    layout->failed |= __builtin_add_overflow(piece.offset, offset, &piece.offset);
    return piece;
}

struct piece *layout_new_parts(struct layout *layout, int64_t count)
{
    size_t room = (LAYOUT_BYTES_MAX - layout->allocated) / sizeof(struct piece);
    struct layout_block *block = NULL;

    if (!layout->failed && (uint64_t)count <= room)
        block = calloc(1, sizeof *block + (size_t)count * sizeof(struct piece));
    if (!block) {
        layout->failed = true;
        return NULL;
    }
    layout->allocated += (size_t)count * sizeof(struct piece);
    block->next = layout->blocks;
    layout->blocks = block;
    return block->parts;
}

static bool is_one_run(const struct piece *piece)
{
    return !piece->parts && piece->count == 1;
}

static bool continues(const struct piece *last, const struct piece *next)
{
    return is_one_run(last) && is_one_run(next) &&
           (uint64_t)last->offset + (uint64_t)last->size == (uint64_t)next->offset;
}

struct piece layout_join(struct layout *layout, struct piece *parts, int64_t count)
{
    int64_t kept = 0, size = 0;

    for (int64_t i = 0; i < count; i++) {
        struct piece part = parts[i];
        int64_t bytes = layout_multiply(layout, part.size, part.count);
        part.before = size;
        layout->failed |= __builtin_add_overflow(size, bytes, &size);
        if (bytes == 0 || layout->failed)
            continue;
        if (kept > 0 && continues(&parts[kept - 1], &part))
            parts[kept - 1].size += bytes;
        else
            parts[kept++] = part;
    }
    if (kept == 0)
        return piece_of_bytes(0, 0);
    if (kept == 1 && parts[0].count == 1)
        return parts[0];
    return (struct piece){ .size = size, .count = 1, .parts = parts, .part_count = kept };
}

struct piece layout_single(struct layout *layout, struct piece piece)
{
    struct piece *part = piece.count == 1 ? NULL : layout_new_parts(layout, 1);

    if (!part)
        return piece;
    *part = piece;
    return layout_join(layout, part, 1);
}

struct piece layout_repeat(struct layout *layout, struct piece piece, int64_t count, int64_t stride)
{
    if (count <= 0)
        return piece_of_bytes(0, 0);
    piece = layout_single(layout, piece);
    int64_t bytes = layout_multiply(layout, piece.size, count);
    if (!piece.parts && stride == piece.size)
        return piece_of_bytes(piece.offset, bytes);
    piece.count = count;
    piece.stride = stride;
    return piece;
}

static const struct piece *part_holding(const struct piece *piece, int64_t at)
{
    int64_t low = 0, high = piece->part_count;

    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (piece->parts[middle].before <= at)
            low = middle;
        else
            high = middle;
    }
    return &piece->parts[low];
}

static bool advance(int64_t *offset, int64_t count, int64_t stride)
{
    int64_t distance;

    return !__builtin_mul_overflow(count, stride, &distance) &&
           !__builtin_add_overflow(*offset, distance, offset);
}

int64_t layout_locate(const struct layout *layout, int64_t at, int64_t *offset)
{
    const struct piece *piece = &layout->element;
    int64_t size = piece->size * piece->count;

    *offset = 0;
    if (!advance(offset, at / size, layout->extent))
        return 0;
    for (at %= size;; at -= piece->before) {
        if (!advance(offset, 1, piece->offset) || !advance(offset, at / piece->size, piece->stride))
            return 0;
        at %= piece->size;
        if (!piece->parts)
            break;
        piece = part_holding(piece, at);
    }
    if (!advance(offset, 1, at))
        return 0;
    return layout_is_dense(layout) ? INT64_MAX : piece->size - at;
}

void layout_free(struct layout *layout)
{
    for (struct layout_block *block; (block = layout->blocks);) {
        layout->blocks = block->next;
        free(block);
    }
    *layout = (struct layout){ 0 };
}
