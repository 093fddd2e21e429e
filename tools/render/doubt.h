/* What keeps a job with no error or warning from being called healthy. */
#ifndef MPIWHY_RENDER_DOUBT_H
#define MPIWHY_RENDER_DOUBT_H

#include "model/job.h"

/* A clause that says which ranks failed after MPI_Finalize, or else what the records lack that
 * could hide a fault. NULL if there is nothing of the kind. */
const char *doubt_about_records(const struct job *job);

#endif
