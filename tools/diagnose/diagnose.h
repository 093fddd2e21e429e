/* From a job model to findings. Diagnosis reads no file and no clock, changes nothing in the job,
 * and takes time linear in the ranks.
 *
 *     struct findings findings = { 0 };
 *     diagnose(job, &findings);
 *     ...
 *     findings_free(&findings);    before the job is freed */
#ifndef MPIWHY_DIAGNOSE_DIAGNOSE_H
#define MPIWHY_DIAGNOSE_DIAGNOSE_H

#include "model/findings.h"

struct job;

/* Fills empty `findings`, root cause first. A job that runs and progresses gets no hang. */
void diagnose(const struct job *job, struct findings *findings);

#endif
