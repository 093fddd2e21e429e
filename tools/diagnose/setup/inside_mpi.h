/* Faults that show inside the MPI library: at start-up, in a transport, or at a limit. */
#ifndef MPIWHY_DIAGNOSE_SETUP_INSIDE_MPI_H
#define MPIWHY_DIAGNOSE_SETUP_INSIDE_MPI_H

#include "model/findings.h"
#include "model/job.h"

/* Gives the first problem its cause, by what MPI said and the host's facts, or else quotes MPI.
 * Call it once the findings are in order. Returns whether it did either. */
bool inside_mpi_explain(const struct job *job, struct findings *findings);

/* The same rows, for the output of a launch that left no record. Returns whether one fits. */
bool inside_mpi_explain_output(struct finding *finding, const char *output);

/* Warns of what on the job's hosts is known to make jobs fail. */
void inside_mpi_check_hosts(const struct job *job, struct findings *findings);

#endif
