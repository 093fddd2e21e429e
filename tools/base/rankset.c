#include "base/rankset.h"

#include "base/array.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BRIEF_RANGES = 6, BRIEF_LEADING_RANGES = 4 };

static size_t range_size(struct rank_range range)
{
    return (size_t)(range.last - range.first) + 1;
}

/* The index of the first range that ends at or after `rank`. */
static size_t range_reaching(const struct rankset *set, int rank)
{
    size_t low = 0;
    size_t high = set->range_count;
    if (high && set->ranges[high - 1].last < rank)
        return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->ranges[middle].last < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rankset_add_range(struct rankset *set, int first, int last)
{
    if (first < 0 || last < first || last == INT_MAX)
        return;
    struct rank_range added = { first, last };
    size_t start = range_reaching(set, first - 1);
    size_t end = start;
    for (; end < set->range_count && set->ranges[end].first <= last + 1; end++) {
        struct rank_range absorbed = set->ranges[end];
        added.first = absorbed.first < added.first ? absorbed.first : added.first;
        added.last = absorbed.last > added.last ? absorbed.last : added.last;
        set->count -= range_size(absorbed);
    }
    size_t after = set->range_count - end;
    set->range_count = start + 1 + after;
    set->ranges = array_reserve(set->ranges, &set->capacity, set->range_count, sizeof added);
    if (end != start + 1)
        memmove(set->ranges + start + 1, set->ranges + end, after * sizeof added);
    set->ranges[start] = added;
    set->count += range_size(added);
}

void rankset_add(struct rankset *set, int rank)
{
    rankset_add_range(set, rank, rank);
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

void rankset_add_many(struct rankset *set, const int *ranks, size_t count)
{
    if (!count)
        return;
    int *sorted = memcpy(xcalloc(count, sizeof *sorted), ranks, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_ranks);
    struct rankset added = { 0 };
    for (size_t i = 0; i < count; i++)
        rankset_add(&added, sorted[i]);
    rankset_add_set(set, &added);
    rankset_free(&added);
    free(sorted);
}

void rankset_add_set(struct rankset *set, const struct rankset *other)
{
    if (other->range_count == 1) {
        rankset_add_range(set, other->ranges[0].first, other->ranges[0].last);
        return;
    }
    struct rankset both = { 0 };
    for (size_t i = 0, j = 0; i < set->range_count || j < other->range_count;) {
        bool ours = j == other->range_count ||
                    (i < set->range_count && set->ranges[i].first < other->ranges[j].first);
        struct rank_range range = ours ? set->ranges[i++] : other->ranges[j++];
        rankset_add_range(&both, range.first, range.last);
    }
    rankset_free(set);
    *set = both;
}

bool rankset_has(const struct rankset *set, int rank)
{
    size_t at = range_reaching(set, rank);
    return at < set->range_count && set->ranges[at].first <= rank;
}

int rankset_first(const struct rankset *set)
{
    return set->range_count ? set->ranges[0].first : -1;
}

int rankset_next(const struct rankset *set, int rank)
{
    size_t at = range_reaching(set, rank + 1);
    if (at == set->range_count)
        return -1;
    return set->ranges[at].first > rank ? set->ranges[at].first : rank + 1;
}

/* Reads a rank and the blanks around it; -1 if there is none. */
static int parse_rank(const char **text)
{
    *text += strspn(*text, " \t");
    if (!isdigit((unsigned char)**text))
        return -1;
    char *end = NULL;
    long rank = strtol(*text, &end, 10);
    *text = end + strspn(end, " \t");
    return rank < INT_MAX ? (int)rank : -1;
}

bool rankset_parse(struct rankset *set, const char *text)
{
    struct rankset parsed = { 0 };
    bool valid = true;
    do {
        int first = parse_rank(&text);
        int last = first;
        if (*text == '-') {
            text++;
            last = parse_rank(&text);
        }
        valid = first >= 0 && last >= first;
        rankset_add_range(&parsed, first, last);
        text += *text == ',';
    } while (valid && *text);
    if (valid)
        rankset_add_set(set, &parsed);
    rankset_free(&parsed);
    return valid;
}

static void format_ranges(const struct rank_range *ranges, size_t count, struct strbuf *out)
{
    for (size_t i = 0; i < count; i++) {
        strbuf_printf(out, "%s%d", i ? "," : "", ranges[i].first);
        if (ranges[i].last > ranges[i].first)
            strbuf_printf(out, "-%d", ranges[i].last);
    }
}

void rankset_format(const struct rankset *set, struct strbuf *out)
{
    format_ranges(set->ranges, set->range_count, out);
}

static struct rankset_text brief_after(const char *prefix, const struct rankset *set)
{
    struct strbuf out = { 0 };
    if (set->range_count <= BRIEF_RANGES) {
        rankset_format(set, &out);
    } else {
        format_ranges(set->ranges, BRIEF_LEADING_RANGES, &out);
        strbuf_add(&out, ",...,");
        format_ranges(set->ranges + set->range_count - 1, 1, &out);
        strbuf_printf(&out, " (%zu ranks)", set->count);
    }
    struct rankset_text brief;
    snprintf(brief.text, sizeof brief.text, "%s%s", prefix, strbuf_text(&out));
    strbuf_free(&out);
    return brief;
}

struct rankset_text rankset_brief(const struct rankset *set)
{
    return brief_after("", set);
}

struct rankset_text rankset_phrase(const struct rankset *set)
{
    if (!set->count)
        return brief_after("no rank", set);
    return brief_after(set->count == 1 ? "rank " : "ranks ", set);
}

void rankset_free(struct rankset *set)
{
    free(set->ranges);
    *set = (struct rankset){ 0 };
}
