/* The ranks that the user asked for, in every world: those in `only`, or with NULL all. */
#ifndef MPIWHY_RENDER_SELECTION_H
#define MPIWHY_RENDER_SELECTION_H

#include "base/rankset.h"
#include "model/job.h"

/* The next after `rank`, or for NULL the first; NULL at the end. */
const struct rank *selection_next(const struct job *job, const struct rankset *only,
                                  const struct rank *rank);

#define SELECTION_FOR_EACH(rank, job, only)                                                        \
    for (const struct rank *(rank) = selection_next(job, only, NULL); (rank);                      \
         (rank) = selection_next(job, only, rank))

#endif
