/* The few lines that a job gets in its own output, on standard error. */
#ifndef MPIWHY_LAUNCH_VERDICT_H
#define MPIWHY_LAUNCH_VERDICT_H

#include "model/findings.h"
#include "model/job.h"

/* The first finding, if it says why the job failed; or NULL. */
const struct finding *verdict_cause(const struct job *job, const struct findings *findings);

bool verdict_is_death(const struct finding *cause);

/* Whether a signal from outside, and no rank's death, ended the job. */
bool verdict_is_interruption(const struct job *job, const struct findings *findings);

/* How many ranks have no record among the files that were read. */
size_t verdict_unseen_ranks(const struct job *job);

/* The report's headline, `cause` unless it is NULL, and where to find the rest. */
void verdict_print(const struct job *job, const struct findings *findings,
                   const struct finding *cause);

/* One line, which says whether the job was hung or working. It starts with "mpiwhy: job ID" and
 * these words. */
#define VERDICT_INTERRUPTION "was ended"
void verdict_print_interruption(const struct job *job, const struct findings *findings,
                                bool at_time_limit);

/* For a job that is ending or has ended: either or both of those, without a hang that has been
 * reported already. Returns false if there was nothing to say. */
bool verdict_print_end(const struct job *job, const struct findings *findings, bool at_time_limit,
                       bool hang_is_said);

#endif
