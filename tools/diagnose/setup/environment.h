/* Faults of the hosts and of the ranks' placement on them. In a healthy job they are notes. */
#ifndef MPIWHY_DIAGNOSE_SETUP_ENVIRONMENT_H
#define MPIWHY_DIAGNOSE_SETUP_ENVIRONMENT_H

#include "model/findings.h"
#include "model/job.h"

/* Call after the deaths and hangs have been found. */
void diagnose_environment(const struct job *job, struct findings *findings);

/* Adds a line to the first finding for each table that was full on a rank of its world. */
void limits_add_evidence(const struct job *job, struct findings *findings);

#endif
