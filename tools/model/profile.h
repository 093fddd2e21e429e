/* Where a job's time went, from the watchdogs' samples and the ranks' counters. A share is a
 * fraction of one rank's time between MPI_Init and MPI_Finalize. Ranks with no sample are left out
 * of shares, but their calls are counted. */
#ifndef MPIWHY_MODEL_PROFILE_H
#define MPIWHY_MODEL_PROFILE_H

#include "base/rankset.h"
#include "model/job.h"

/* Over the sampled ranks. */
struct spread {
    double mean, least, most;
    size_t ranks;                 /* that had a part in it */
    const struct rank *most_rank; /* NULL if no rank was sampled */
};

/* One call: from anywhere, or from one place. */
struct profile_entry {
    uint16_t call; /* 0 for the calls that found no room in a rank's table */
    const struct place *place;
    uint64_t calls, bytes;
    struct spread share;
    /* While it is built. A rank may have several records for one entry, which are summed first. */
    const struct rank *rank;
    double rank_share;
};

typedef ARRAY(struct profile_entry) profile_entries;

struct profile_host {
    const char *name;
    struct spread share;
};

struct profile {
    size_t recorded; /* ranks with a state */
    size_t ranks;    /* that were sampled */
    double seconds;  /* their mean time */
    uint64_t calls, bytes;
    struct spread share;
    /* Each with the largest share first. */
    profile_entries by_call, by_site;
    ARRAY(struct profile_host) hosts;
};

/* Of one world, or with `world` NULL of all; of the ranks in `only`, or with NULL of all. */
void profile_build(struct profile *profile, const struct job *job, const struct world *world,
                   const struct rankset *only);
/* The same without `by_call` and `by_site`, for which every record is read again. */
void profile_build_totals(struct profile *profile, const struct job *job, const struct world *world,
                          const struct rankset *only);
void profile_free(struct profile *profile);

/* False if the rank has no sample. */
bool rank_mpi_share(const struct rank *rank, double *share);

#endif
