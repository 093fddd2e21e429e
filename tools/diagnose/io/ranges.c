#include "diagnose/io/ranges.h"

#include "base/human.h"

#include <stdio.h>

enum { RANGES_NAMED = 3 };

void ranges_add(byte_ranges *ranges, int64_t first, int64_t end)
{
    if (first >= 0 && first < end)
        ARRAY_PUSH(ranges, (struct byte_range){ first, end });
}

static int compare_ranges(const void *left, const void *right)
{
    const struct byte_range *a = left, *b = right;

    return COMPARE(a->first, b->first);
}

void ranges_join(byte_ranges *ranges)
{
    size_t kept = 0;

    ARRAY_SORT(ranges, compare_ranges);
    for (size_t i = 0; i < ranges->count; i++) {
        struct byte_range next = ranges->items[i];
        if (kept == 0 || next.first > ranges->items[kept - 1].end)
            ranges->items[kept++] = next;
        else if (next.end > ranges->items[kept - 1].end)
            ranges->items[kept - 1].end = next.end;
    }
    ranges->count = kept;
}

int64_t ranges_total(const byte_ranges *ranges)
{
    int64_t total = 0;

    for (size_t i = 0; i < ranges->count; i++)
        total += ranges->items[i].end - ranges->items[i].first;
    return total;
}

void ranges_missing(const byte_ranges *ranges, int64_t first, int64_t end, byte_ranges *out)
{
    for (size_t i = 0; i < ranges->count && ranges->items[i].first < end; i++) {
        ranges_add(out, first, ranges->items[i].first);
        if (ranges->items[i].end > first)
            first = ranges->items[i].end;
    }
    ranges_add(out, first, end);
}

struct ranges_text range_text(int64_t first, int64_t end)
{
    struct ranges_text result;

    snprintf(result.text, sizeof result.text, "%s-%s", human_count((uint64_t)first).text,
             human_count((uint64_t)end - 1).text);
    return result;
}

struct ranges_text ranges_text(const byte_ranges *ranges)
{
    struct ranges_text result = { "" };
    size_t length = 0, named = ranges->count < RANGES_NAMED ? ranges->count : RANGES_NAMED;

    for (size_t i = 0; i < named; i++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%.63s",
                                   i ? ", " : "",
                                   range_text(ranges->items[i].first, ranges->items[i].end).text);
    if (ranges->count > named)
        snprintf(result.text + length, sizeof result.text - length, " and %s more range%s",
                 human_count(ranges->count - named).text, human_plural(ranges->count - named));
    return result;
}
