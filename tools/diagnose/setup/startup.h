/* Jobs that never got going: ranks that did not reach or leave MPI_Init, spawns that failed, and
 * launches that could not have worked. */
#ifndef MPIWHY_DIAGNOSE_SETUP_STARTUP_H
#define MPIWHY_DIAGNOSE_SETUP_STARTUP_H

#include "model/findings.h"
#include "model/job.h"

/* Call after diagnose_deaths: a death that a faulty launch explains is marked as following. */
void diagnose_startup(const struct job *job, struct findings *findings);

/* Its parts. */
void builds_check(const struct job *job, struct findings *findings);
void child_check(const struct job *job, struct findings *findings);
void spawn_check(const struct job *job, struct findings *findings);

/* Whether the job has died or stalled, by the findings so far. */
bool job_has_failed(const struct findings *findings);

/* Makes `cause` the error that explains the deaths and waits found so far. */
void startup_takes_blame(struct finding *cause);

#endif
