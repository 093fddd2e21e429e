#include "wrap/type_shape.h"

#include <string.h>

#include "wrap/files_type.h"
#include "wrap/type_recipe.h"

enum { SHAPE_BITS = 6, DEPTH_MAX = 32, PIECES_MAX = 1024 };

struct elements {
    int count;
    uint8_t codes[STATE_SIGNATURE_ELEMENTS];
};

static struct shape {
    MPI_Datatype type;
    struct elements elements;
    bool has_layout; /* which costs more, and is worked out only when it is needed */
    struct layout layout;
} shapes[1 << SHAPE_BITS];

static void repeat(struct elements *all, const struct elements *part, int64_t times)
{
    for (; times > 0 && part->count > 0 && all->count < STATE_SIGNATURE_ELEMENTS; times--)
        for (int i = 0; i < part->count && all->count < STATE_SIGNATURE_ELEMENTS; i++)
            all->codes[all->count++] = part->codes[i];
}

static int64_t size_of(MPI_Datatype type)
{
    MPI_Count size = 0;

    mpi.Type_size_x(type, &size);
    return size;
}

static struct elements elements_of(MPI_Datatype type, int depth);

static struct elements follow_recipe(struct recipe *recipe, int64_t size, int depth)
{
    struct elements all = { 0 };

    if (recipe->combiner != MPI_COMBINER_STRUCT) {
        struct elements part = elements_of(recipe->types[0], depth);
        int64_t part_size = size_of(recipe->types[0]);

        repeat(&all, &part, part_size > 0 ? size / part_size : 0);
        return all;
    }

    int64_t count = number(take_counts(recipe, 1), 0);
    struct numbers lengths = take_counts(recipe, count);

    for (int64_t i = 0; i < count && all.count < STATE_SIGNATURE_ELEMENTS; i++) {
        if (number(lengths, i) > 0) {
            struct elements part = elements_of(recipe->types[i], depth);

            repeat(&all, &part, number(lengths, i));
        }
    }
    return all;
}

static struct elements elements_of(MPI_Datatype type, int depth)
{
    struct elements elements = { 1, { TYPE_OTHER_PREDEFINED } };
    int64_t size = size_of(type);

    if (size <= 0)
        return (struct elements){ 0 };

    struct recipe recipe = recipe_of(type);

    if (recipe.combiner == MPI_COMBINER_NAMED)
        elements.codes[0] = type_facts(type)->code;
    else if (recipe.type_count > 0 && depth < DEPTH_MAX && recipe_read(type, &recipe))
        elements = follow_recipe(&recipe, size, depth + 1);
    recipe_free(&recipe);
    return elements;
}

static struct shape *place_of(MPI_Datatype type)
{
    return &shapes[hash_index(HANDLE_KEY(type), SHAPE_BITS)];
}

/* NULL for no data, or a handle that is no datatype. */
static struct shape *shape_of(struct data data)
{
    struct shape *shape = place_of(data.type);

    if (data.count <= 0 || data.buffer == MPI_IN_PLACE || type_facts(data.type)->size == 0)
        return NULL;
    if (__atomic_load_n(&shape->type, __ATOMIC_RELAXED) != data.type) {
        type_shape_forget(data.type);
        layout_free(&shape->layout);
        shape->has_layout = false;
        shape->elements = elements_of(data.type, 0);
        keep_order();
        __atomic_store_n(&shape->type, data.type, __ATOMIC_RELAXED);
    }
    return shape;
}

void type_shape_forget(MPI_Datatype type)
{
    __atomic_store_n(&place_of(type)->type, 0, __ATOMIC_RELAXED);
}

void data_elements(struct data data, uint8_t elements[STATE_SIGNATURE_ELEMENTS])
{
    const struct shape *shape = shape_of(data);
    struct elements all = { 0 };

    if (shape)
        repeat(&all, &shape->elements, data.count);
    memcpy(elements, all.codes, sizeof all.codes);
}

/* False when there is no room. */
static bool add_run(struct region *region, int64_t first, int64_t length)
{
    struct run *last = region->count ? &region->runs[region->count - 1] : NULL;
    int64_t end;

    if (__builtin_add_overflow(first, length, &end))
        return false;
    if (last && last->first + last->length == first)
        last->length += length;
    else if (region->count < REGION_RUNS)
        region->runs[region->count++] = (struct run){ first, length };
    else
        return false;
    region->low = first < region->low ? first : region->low;
    region->high = end > region->high ? end : region->high;
    return true;
}

void data_region(struct data data, struct region *region)
{
    struct shape *shape = shape_of(data);
    int64_t bytes, at = 0;

    region->count = 0;
    region->low = INT64_MAX;
    region->high = INT64_MIN;
    if (shape && !shape->has_layout) {
        shape->layout = file_type_layout(data.type);
        shape->has_layout = true;
    }
    if (!shape || !layout_is_known(&shape->layout) ||
        __builtin_mul_overflow(data.count, (int64_t)type_facts(data.type)->size, &bytes))
        return;
    for (int pieces = 0; at < bytes && pieces < PIECES_MAX; pieces++) {
        int64_t offset, length = layout_locate(&shape->layout, at, &offset);

        if (length > bytes - at || layout_is_dense(&shape->layout))
            length = bytes - at;
        if (length <= 0 || __builtin_add_overflow(offset, (intptr_t)data.buffer, &offset) ||
            !add_run(region, offset, length))
            return;
        at += length;
    }
}

bool regions_overlap(const struct region *a, const struct region *b)
{
    if (a->low >= b->high || b->low >= a->high)
        return false;
    for (const struct run *x = a->runs; x < a->runs + a->count; x++)
        for (const struct run *y = b->runs; y < b->runs + b->count; y++)
            if (x->first < y->first + y->length && y->first < x->first + x->length)
                return true;
    return false;
}
