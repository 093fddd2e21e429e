/* What the kinds of death share. */
#ifndef MPIWHY_DIAGNOSE_DEATHS_DEATH_H
#define MPIWHY_DIAGNOSE_DEATHS_DEATH_H

#include "model/findings.h"
#include "model/rank_facts.h"

/* The ranks of one world that ended first, in one way. */
struct death {
    const struct rank *rank; /* the first of them, and the one that is described */
    struct rankset ranks;
    bool is_first; /* the records show that no other rank ended before these */
};

/* Each adds one error. */
struct finding *crash_explain(const struct death *death, struct findings *findings);
struct finding *killed_explain(const struct death *death, struct findings *findings);
struct finding *abort_explain(const struct death *death, struct findings *findings);
struct finding *mpi_error_explain(const struct death *death, struct findings *findings);
struct finding *library_exit_explain(const struct death *death, struct findings *findings);
struct finding *late_call_explain(const struct death *death, struct findings *findings);
struct finding *early_exit_explain(const struct death *death, struct findings *findings);
struct finding *no_finalize_explain(const struct death *death, struct findings *findings);

/* The ranks that finalized and then exited with a failure. False if there are none. */
bool failed_exit_report(const struct job *job, struct findings *findings);

/* Errors that MPI returned to the program, but for file calls and spawns. */
void mpi_error_note_returned(const struct job *job, struct findings *findings);

/* Starts the error: its ranks, their sites and its certainty. A signal's end after MPI_Finalize is
 * a failed exit, whatever `kind` says. */
struct finding *death_finding(const struct death *death, struct findings *findings,
                              enum finding_kind kind, enum layer layer);

/* Evidence: an MPI error that came just before the end. */
void death_add_prior_error(struct finding *finding, const struct rank *rank);

/* Evidence: what the rank last tried to spawn, if anything. */
void death_add_spawn_request(struct finding *finding, const struct rank *rank);

/* Where in the user's code the rank ended, or else made its last call; NULL if unknown. */
const struct place *death_place(const struct rank *rank);

/* The texts below last as long as the findings. */

/* " in relax() at main.f90:17", or "" for NULL. */
const char *death_where(const struct finding *finding, const struct place *place);
/* "in MPI_Recv(...) in main() at a.c:9", "after MPI_Barrier() in ...", "before any MPI call". */
const char *death_last_call(const struct finding *finding, const struct rank *rank);
/* ", before MPI_Init", ", after MPI_Finalize" or "". */
const char *death_when(const struct rank *rank);
/* "SIGSEGV" */
const char *death_signal(const struct finding *finding, int signal);

#endif
