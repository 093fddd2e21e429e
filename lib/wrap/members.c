#include "wrap/members.h"

int members_translate(MPI_Group members, int rank, MPI_Group within)
{
    int translated = MPI_UNDEFINED;

    if (members && within)
        mpi.Group_translate_ranks(members, 1, &rank, within, &translated);
    return translated;
}

#ifdef OPEN_MPI
enum { REACH_STEP = 16, REACH_MAX = REACH_STEP * REACH_STEP };

/* Looks only at the ranks of `within` from `first` up to `end`. Not by MPI_Group_range_incl, which
 * checks its arguments against the whole group. */
static int translate_among(MPI_Group members, int rank, MPI_Group within, int first, int end)
{
    int ranks[2 * REACH_MAX + 1];
    MPI_Group few;

    for (int i = first; i < end; i++)
        ranks[i - first] = i;
    if (first >= end || mpi.Group_incl(within, end - first, ranks, &few) != MPI_SUCCESS)
        return MPI_UNDEFINED;

    int found = members_translate(members, rank, few);

    mpi.Group_free(&few);
    return found == MPI_UNDEFINED ? found : first + found;
}

int members_translate_near(MPI_Group members, int rank, MPI_Group within, int guess,
                           int64_t *searches)
{
    int size = 0;

    if (within)
        mpi.Group_size(within, &size);
    for (int reach = 0; reach <= REACH_MAX && reach * REACH_STEP < size;
         reach = reach ? reach * REACH_STEP : REACH_STEP) {
        int found = translate_among(members, rank, within, guess > reach ? guess - reach : 0,
                                    guess < size - reach ? guess + reach + 1 : size);

        if (found != MPI_UNDEFINED)
            return found;
    }
    if (searches)
        ++*searches;
    return members_translate(members, rank, within);
}
#else
/* MPICH needs no search of the world's group. */
int members_translate_near(MPI_Group members, int rank, MPI_Group within, int guess,
                           int64_t *searches)
{
    (void)guess, (void)searches;
    return members_translate(members, rank, within);
}
#endif
