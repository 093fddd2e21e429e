/* A set of ranks (0 to INT_MAX - 1), kept as sorted ranges. A zeroed struct is empty. Adding in
 * rising order takes constant time; for many ranks in no order, use rankset_add_many. */
#ifndef MPIWHY_BASE_RANKSET_H
#define MPIWHY_BASE_RANKSET_H

#include "base/arena.h"
#include "base/strbuf.h"

#include <stdbool.h>
#include <stddef.h>

struct rank_range {
    int first, last;
};

struct rankset {
    struct rank_range *ranges; /* rising; no two touch */
    size_t range_count, capacity;
    size_t count; /* of ranks */
};

void rankset_add(struct rankset *set, int rank);
void rankset_add_range(struct rankset *set, int first, int last);
void rankset_add_many(struct rankset *set, const int *ranks, size_t count);
void rankset_add_set(struct rankset *set, const struct rankset *other);

bool rankset_has(const struct rankset *set, int rank);

/* The lowest rank, and the lowest above `rank`; -1 when there is none. */
int rankset_first(const struct rankset *set);
int rankset_next(const struct rankset *set, int rank);
/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be bracketed */
#define RANKSET_FOR_EACH(rank, set)                                                                \
    for (int rank = rankset_first(set); (rank) >= 0; (rank) = rankset_next(set, rank))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds "0-3,7" as people type it: blanks are allowed. False, with the set unchanged, otherwise. */
bool rankset_parse(struct rankset *set, const char *text);

/* "0-316,318-511", however long. */
void rankset_format(const struct rankset *set, struct strbuf *out);

/* The same up to 6 ranges; past that "0,2,4,6,...,510 (256 ranks)". */
struct rankset_text {
    char text[160];
};
struct rankset_text rankset_brief(const struct rankset *set);

/* The brief form after its noun: "rank 3", "ranks 0-2", "no rank". Like those of human.h, the
 * result lasts for the statement: printf("%s", rankset_phrase(&set).text). */
struct rankset_text rankset_phrase(const struct rankset *set);

void rankset_free(struct rankset *set);

#endif
