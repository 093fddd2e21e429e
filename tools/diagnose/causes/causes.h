/* The known causes of causes.table, applied to findings. */
#ifndef MPIWHY_DIAGNOSE_CAUSES_CAUSES_H
#define MPIWHY_DIAGNOSE_CAUSES_CAUSES_H

#include "model/findings.h"
#include "model/job.h"

/* Gives the finding the rule, layer, lead and cure of the first row whose conditions hold for the
 * rank that failed. `said` is its last words or MPI's error text, or "". Write the summary first.
 * Returns false, and changes nothing, if no row fits. */
bool causes_recognise(struct finding *finding, const struct rank *rank, const char *said);

/* Gives each finding that has a rule and no hint the cure of that rule. */
void causes_add_cures(struct findings *findings);

#endif
