/* Ranks of one MPI_Group as ranks of another. Open MPI finds each by a search from the start, so
 * that to translate all of a group would take time quadratic in its size. */
#ifndef MPIWHY_WRAP_MEMBERS_H
#define MPIWHY_WRAP_MEMBERS_H

#include "wrap/library.h"

static inline bool members_are_plausible(MPI_Group members)
{
    return handle_is_plausible(HANDLE_KEY(members), HANDLE_KEY(MPI_GROUP_NULL));
}

/* Rank `rank` of `members` as a rank of `within`, or MPI_UNDEFINED. May search all of `within`. */
int members_translate(MPI_Group members, int rank, MPI_Group within);

/* The same in constant time, if the answer is near `guess`. If not, adds to `searches`, which may
 * be NULL. */
int members_translate_near(MPI_Group members, int rank, MPI_Group within, int guess,
                           int64_t *searches);

/* The guess for a group of `size` whose members are spread evenly from `first` to `last`. */
static inline int members_guess(int rank, int size, int first, int last)
{
    return size > 1 ? first + (int)(((int64_t)last - first) * rank / (size - 1)) : first;
}

#endif
