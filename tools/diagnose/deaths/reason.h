/* Puts the reason that ranks gave at the head of the death or the hang that it led to. */
#ifndef MPIWHY_DIAGNOSE_DEATHS_REASON_H
#define MPIWHY_DIAGNOSE_DEATHS_REASON_H

#include "model/findings.h"
#include "model/job.h"

/* Once the findings are in order: only the first that the words fit gets them. */
void reason_lead(const struct job *job, struct findings *findings);

#endif
