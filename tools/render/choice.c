#include "render/choice.h"

static int compare_choices(const void *left, const void *right)
{
    const struct choice *a = left, *b = right;
    if (a->blamed != b->blamed)
        return b->blamed - a->blamed;
    return a->ranks != b->ranks ? COMPARE(a->ranks, b->ranks) : COMPARE(a->order, b->order);
}

void choice_make(struct choice *choices, size_t count, size_t limit)
{
    array_sort(choices, count, sizeof *choices, compare_choices);
    size_t commonest = 0;
    for (size_t i = 0; i < count; i++) {
        *choices[i].chosen = i < limit;
        if (choices[i].ranks > choices[commonest].ranks)
            commonest = i;
    }
    if (limit > 1 && commonest >= limit) {
        *choices[limit - 1].chosen = false;
        *choices[commonest].chosen = true;
    }
}

bool choice_is_blamed(const struct finding *cause, int world, const struct rankset *ranks)
{
    if (!cause || cause->world != world)
        return false;
    const struct rankset *fewer = ranks->count < cause->ranks.count ? ranks : &cause->ranks;
    const struct rankset *more = fewer == ranks ? &cause->ranks : ranks;
    RANKSET_FOR_EACH (rank, fewer)
        if (rankset_has(more, rank))
            return true;
    return false;
}
