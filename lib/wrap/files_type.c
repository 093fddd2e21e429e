#include "wrap/files_type.h"

#include <limits.h>

#include "wrap/type_recipe.h"

enum { DEPTH_MAX = 64, TYPES_MAX = 1 << 20 };

struct decoder {
    struct layout layout;
    int depth, types;
};

/* A type that others are built from. */
struct element {
    struct piece piece;
    int64_t extent;
};

static struct element decode(struct decoder *decoder, MPI_Datatype type);

static struct piece block_of(struct layout *layout, struct element element, int64_t length,
                             int64_t offset)
{
    return layout_shift(layout, layout_repeat(layout, element.piece, length, element.extent),
                        offset);
}

static struct piece decode_vector(struct decoder *decoder, struct recipe *recipe, bool in_bytes)
{
    struct layout *layout = &decoder->layout;
    struct element element = decode(decoder, recipe->types[0]);
    int64_t count = number(take_counts(recipe, 1), 0);
    int64_t length = number(take_counts(recipe, 1), 0);
    int64_t stride = number(take_distances(recipe, 1, in_bytes), 0);

    return layout_repeat(layout, block_of(layout, element, length, 0), count,
                         layout_multiply(layout, stride, in_bytes ? 1 : element.extent));
}

/* A struct, or any of the indexed types. */
static struct piece decode_blocks(struct decoder *decoder, struct recipe *recipe, bool in_bytes,
                                  bool one_length)
{
    struct layout *layout = &decoder->layout;
    int64_t count = number(take_counts(recipe, 1), 0);
    struct numbers lengths = take_counts(recipe, one_length ? 1 : count);
    struct numbers offsets = take_distances(recipe, count, in_bytes);
    struct piece *parts = layout_new_parts(layout, count);
    struct element element = { 0 };

    for (int64_t i = 0; parts && i < count && !layout->failed; i++) {
        if (i == 0 || (i < recipe->type_count && recipe->types[i] != recipe->types[i - 1]))
            element = decode(decoder, recipe->types[i]);
        int64_t offset = layout_multiply(layout, number(offsets, i), in_bytes ? 1 : element.extent);
        parts[i] = block_of(layout, element, number(lengths, one_length ? 0 : i), offset);
    }
    return layout_join(layout, parts, parts ? count : 0);
}

static struct piece decode_subarray(struct decoder *decoder, struct recipe *recipe)
{
    struct layout *layout = &decoder->layout;
    struct element row = decode(decoder, recipe->types[0]);
    int64_t dimensions = number(take_ints(recipe, 1), 0);
    struct numbers sizes = take_counts(recipe, dimensions);
    struct numbers lengths = take_counts(recipe, dimensions);
    struct numbers starts = take_counts(recipe, dimensions);
    bool last_is_fastest = number(take_ints(recipe, 1), 0) == MPI_ORDER_C;

    for (int64_t i = 0; i < dimensions; i++) {
        int64_t d = last_is_fastest ? dimensions - 1 - i : i;
        row.piece = block_of(layout, row, number(lengths, d),
                             layout_multiply(layout, number(starts, d), row.extent));
        row.extent = layout_multiply(layout, row.extent, number(sizes, d));
    }
    return row.piece;
}

/* One process's share of `size` rows, dealt out to `processes` in blocks of `length`. */
static struct piece deal_rows(struct layout *layout, struct element row, int64_t size,
                              int64_t length, int64_t process, int64_t processes)
{
    struct piece *parts = layout_new_parts(layout, 2);

    if (!parts || length <= 0)
        return piece_of_bytes(0, 0);
    int64_t whole = size / length;
    int64_t block_bytes = layout_multiply(layout, length, row.extent);
    struct piece first =
        block_of(layout, row, length, layout_multiply(layout, process, block_bytes));
    parts[0] = layout_repeat(layout, first, whole / processes + (process < whole % processes),
                             layout_multiply(layout, processes, block_bytes));
    parts[1] = block_of(layout, row, process == whole % processes ? size % length : 0,
                        layout_multiply(layout, whole, block_bytes));
    return layout_join(layout, parts, 2);
}

static struct piece decode_darray(struct decoder *decoder, struct recipe *recipe)
{
    struct element row = decode(decoder, recipe->types[0]);
    struct numbers head = take_ints(recipe, 3);
    int64_t rank = number(head, 1), dimensions = number(head, 2);
    struct numbers sizes = take_counts(recipe, dimensions);
    struct numbers ways = take_ints(recipe, dimensions);
    struct numbers lengths = take_ints(recipe, dimensions);
    struct numbers grid = take_ints(recipe, dimensions);
    bool last_is_fastest = number(take_ints(recipe, 1), 0) == MPI_ORDER_C;

    for (int64_t i = 0; i < dimensions; i++) {
        int64_t d = last_is_fastest ? dimensions - 1 - i : i;
        int64_t size = number(sizes, d), length = number(lengths, d), processes = number(grid, d);
        int64_t process = rank;
        /* The grid of processes is in C's order, whatever the array's. */
        for (int64_t later = d + 1; later < dimensions && number(grid, later) > 0; later++)
            process /= number(grid, later);
        /* The MPIs differ on a dimension that is not distributed, and yet has several processes. */
        decoder->layout.failed |= number(ways, d) == MPI_DISTRIBUTE_NONE && processes > 1;
        if (processes <= 0)
            return piece_of_bytes(0, 0);
        if (number(ways, d) == MPI_DISTRIBUTE_NONE || length == MPI_DISTRIBUTE_DFLT_DARG)
            length = number(ways, d) == MPI_DISTRIBUTE_CYCLIC ? 1 : (size - 1) / processes + 1;
        row.piece = deal_rows(&decoder->layout, row, size, length, process % processes, processes);
        row.extent = layout_multiply(&decoder->layout, row.extent, size);
    }
    return row.piece;
}

static struct piece follow_recipe(struct decoder *decoder, struct recipe *recipe)
{
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return decode(decoder, recipe->types[0]).piece;
    case MPI_COMBINER_CONTIGUOUS:
        return block_of(&decoder->layout, decode(decoder, recipe->types[0]),
                        number(take_counts(recipe, 1), 0), 0);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return decode_vector(decoder, recipe, recipe->combiner == MPI_COMBINER_HVECTOR);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
        return decode_blocks(decoder, recipe, false, recipe->combiner != MPI_COMBINER_INDEXED);
    case MPI_COMBINER_STRUCT:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return decode_blocks(decoder, recipe, true,
                             recipe->combiner == MPI_COMBINER_HINDEXED_BLOCK);
    case MPI_COMBINER_SUBARRAY:
        return decode_subarray(decoder, recipe);
    case MPI_COMBINER_DARRAY:
        return decode_darray(decoder, recipe);
    default:
        return piece_of_bytes(0, 0);
    }
}

/* Only a pair such as MPI_SHORT_INT has a hole, before its int. */
static struct piece decode_predefined(struct layout *layout, int64_t size, int64_t span)
{
    const int64_t last = sizeof(int);
    struct piece *parts = span > size ? layout_new_parts(layout, 2) : NULL;

    if (!parts)
        return piece_of_bytes(0, size);
    parts[0] = piece_of_bytes(0, size - last);
    parts[1] = piece_of_bytes(span - last, last);
    return layout_join(layout, parts, 2);
}

/* MPI's own figures for the type must agree with what was worked out. */
static bool agrees(struct layout *layout, struct piece piece, int64_t size, int64_t low,
                   int64_t span)
{
    const struct layout alone = { .element = piece };
    int64_t first, last;

    return !layout->failed && piece.size == size && layout_locate(&alone, 0, &first) &&
           layout_locate(&alone, size - 1, &last) && first >= low && last >= low &&
           first - low < span && last - low < span;
}

static struct element decode(struct decoder *decoder, MPI_Datatype type)
{
    struct layout *layout = &decoder->layout;
    struct piece piece = piece_of_bytes(0, 0);
    MPI_Count size = 0, bound, extent = 0, low = 0, span = 0;

    mpi.Type_size_x(type, &size);
    mpi.Type_get_extent_x(type, &bound, &extent);
    layout->failed |= size < 0 || decoder->depth == DEPTH_MAX || decoder->types++ == TYPES_MAX;
    if (layout->failed || size == 0)
        return (struct element){ piece, extent };
    mpi.Type_get_true_extent_x(type, &low, &span);
    struct recipe recipe = recipe_of(type);
    decoder->depth++;
    if (combiner_is_predefined(recipe.combiner))
        piece = decode_predefined(layout, size, span);
    else if (recipe_read(type, &recipe))
        piece = layout_single(layout, follow_recipe(decoder, &recipe));
    decoder->depth--;
    recipe_free(&recipe);
    layout->failed = !agrees(layout, piece, size, low, span);
    return (struct element){ piece, extent };
}

struct layout file_type_layout(MPI_Datatype type)
{
    struct decoder decoder = { 0 };
    struct element element = decode(&decoder, type);

    decoder.layout.element = element.piece;
    decoder.layout.extent = element.extent;
    if (!layout_is_known(&decoder.layout))
        layout_free(&decoder.layout);
    return decoder.layout;
}

static bool mpi_agrees(MPI_File file, int64_t displacement, int64_t unit,
                       const struct layout *layout, int64_t position)
{
    MPI_Offset theirs;
    int64_t ours;

    return mpi.File_get_byte_offset(file, position, &theirs) == MPI_SUCCESS && theirs >= 0 &&
           layout_locate(layout, position * unit, &ours) && theirs - displacement == ours;
}

/* ROMIO shifts a type that was resized to a lower bound other than 0, in writes and reads alike. */
struct layout file_view_layout(MPI_File file, int64_t displacement, int64_t unit,
                               MPI_Datatype filetype)
{
    struct layout layout = file_type_layout(filetype);
    int64_t size = layout.element.size;

    if (size > INT_MAX && !library_is_mpich)
        return layout;
    if (!layout_is_known(&layout) || (layout_is_dense(&layout) && layout.element.offset == 0))
        return layout;
    if (unit <= 0 || size < unit || displacement < 0 ||
        !mpi_agrees(file, displacement, unit, &layout, 0) ||
        !mpi_agrees(file, displacement, unit, &layout, size / unit - 1))
        layout_free(&layout);
    return layout;
}
