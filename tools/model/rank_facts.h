/* Questions about a rank or a job that several kinds of finding ask. */
#ifndef MPIWHY_MODEL_RANK_FACTS_H
#define MPIWHY_MODEL_RANK_FACTS_H

#include "model/job.h"

/* Unlike !job->running, false for a job whose records show no sign either way. */
bool job_has_ended(const struct job *job);

bool rank_runs_r(const struct rank *rank);
bool rank_uses_open_mpi(const struct rank *rank);

/* It has entered MPI_Init, and has not left it. */
bool rank_is_starting(const struct rank *rank);

/* "MPI_Init" and "MPI_Finalize", unless it is a session that starts MPI or is the last to end. */
const char *rank_init_name(const struct rank *rank);
const char *rank_finalize_name(const struct rank *rank);

/* NULL if it has not called MPI. */
const struct rank_thread *rank_find_thread(const struct rank *rank, uint32_t tid);

/* The thread that ended the rank, or else the first; NULL if none is on record. */
const struct rank_thread *death_thread(const struct rank *rank);

/* Whether the thread that ended the rank was in an MPI call. */
bool death_is_in_call(const struct rank *rank);

/* Whether the MPI library, and not the program, called exit or raised SIGPIPE. */
bool death_is_library_exit(const struct rank *rank);

/* Whether Open MPI 5 ended it on word from the launcher's daemon, or on losing that daemon. It does
 * so inside whichever call is making progress. */
bool death_is_by_launcher_event(const struct rank *rank);

#endif
