/* Which rank ended first, and how: crash, killed, abort, mpi-error, no-finalize or failed-exit.
 * The ranks that the launcher then ended are consequences. A kill of the whole job is a note. */
#ifndef MPIWHY_DIAGNOSE_DEATHS_DEATHS_H
#define MPIWHY_DIAGNOSE_DEATHS_DEATHS_H

#include "model/findings.h"
#include "model/job.h"

void diagnose_deaths(const struct job *job, struct findings *findings);

#endif
