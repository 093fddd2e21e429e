/* Ranks that compute while the others wait for them in MPI. */
#ifndef MPIWHY_DIAGNOSE_SPEED_IMBALANCE_H
#define MPIWHY_DIAGNOSE_SPEED_IMBALANCE_H

#include "model/findings.h"
#include "model/job.h"

/* Adds at most one note for each world. Call it last: the wait that a hang or a death has caused is
 * no imbalance, so it adds nothing after those. */
void diagnose_imbalance(const struct job *job, struct findings *findings);

#endif
