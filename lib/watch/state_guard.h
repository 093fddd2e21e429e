/* Libraries such as PETSc take SIGBUS after MPI_Init, and a fault in the state's file would then
 * end the job. */
#ifndef MPIWHY_WATCH_STATE_GUARD_H
#define MPIWHY_WATCH_STATE_GUARD_H

/* For the watchdog. Covers up to three such actions with one that repairs that fault, and passes on
 * every other. */
void state_guard_renew(void);

#endif
