#include "files/missing.h"

#include <string.h>

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool samples_agree(const struct missing_sample *a, const struct missing_sample *b)
{
    return memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length) == 0;
}

static void give_up(struct missing *missing, int64_t first, int64_t end)
{
    missing->first = missing->for_good ? least(missing->first, first) : first;
    missing->end = greatest(missing->end, end);
    missing->for_good += end - first;
}

/* Returns false if nothing is left of the range. */
static bool apply(struct missing *missing, struct missing_range *range,
                  const struct missing_write *write)
{
    bool is_same = samples_agree(&range->sample, &write->start);
    /* Others may have appended in between. */
    int64_t offset = write->appends ? range->first : write->offset;

    if (offset == range->first && (!is_same || (write->drops_rest && write->done == 0))) {
        give_up(missing, range->first, range->end);
        missing->displaced += range->end - range->first;
        return false;
    }
    /* Whoever goes back to write again decides anew what belongs here. */
    if (offset <= range->first && write->done > 0) {
        range->sample.length = 0;
        range->first = greatest(range->first, offset + write->done);
    }
    /* The write's own range stands for what it has tried again in vain. */
    if (write->done < write->asked && offset + write->done == range->first)
        range->first = offset + write->asked;
    return range->first < range->end;
}

void missing_note_write(struct missing *missing, const struct missing_write *write)
{
    struct missing_range rest = { write->offset + write->done, write->offset + write->asked,
                                  write->rest };
    size_t kept = 0;

    for (size_t i = 0; i < missing->count; i++) {
        struct missing_range range = missing->ranges[i];
        int64_t first = range.first;

        if (!apply(missing, &range, write))
            continue;
        if (range.first != first)
            range.sample.length = 0;
        if (rest.first < rest.end && range.first == rest.end)
            rest.end = range.end;
        else
            missing->ranges[kept++] = range;
    }
    missing->count = kept;
    if (rest.first < rest.end && kept < MISSING_RANGES)
        missing->ranges[missing->count++] = rest;
    else if (rest.first < rest.end && (rest.first >= missing->end || rest.end <= missing->first))
        give_up(missing, rest.first, rest.end);
}

int64_t missing_total(const struct missing *missing, int64_t *first, int64_t *end)
{
    int64_t total = missing->for_good;

    *first = total ? missing->first : INT64_MAX;
    *end = missing->end;
    for (size_t i = 0; i < missing->count; i++) {
        const struct missing_range *range = &missing->ranges[i];
        *first = least(*first, range->first);
        *end = greatest(*end, range->end + missing->displaced);
        total += range->end - range->first;
    }
    *end = total ? greatest(*end, *first + total) : -1;
    *first = total ? *first : -1;
    return total;
}
