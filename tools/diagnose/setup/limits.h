/* What a job had more of than a record holds. */
#ifndef MPIWHY_DIAGNOSE_SETUP_LIMITS_H
#define MPIWHY_DIAGNOSE_SETUP_LIMITS_H

#include "model/findings.h"
#include "model/job.h"

/* Adds a line to the gravest finding for each table that was full on a rank of its world. */
void limits_add_evidence(const struct job *job, struct findings *findings);

#endif
