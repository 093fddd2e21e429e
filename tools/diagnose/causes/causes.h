/* The known causes of causes.table, applied to findings. */
#ifndef MPIWHY_DIAGNOSE_CAUSES_CAUSES_H
#define MPIWHY_DIAGNOSE_CAUSES_CAUSES_H

#include "base/strbuf.h"
#include "model/findings.h"
#include "model/job.h"

/* Adds a site's rows, which are tried before the built-in ones. Call it before any diagnosis. At a
 * mistake it adds none, and puts "line N: why" in `error`. */
bool causes_add_rows(const char *text, size_t length, struct strbuf *error);

/* Gives the finding the rule, layer, lead and cure of the first row whose conditions hold for the
 * rank that failed. `said` is its last words or MPI's error text, or "". Write the summary first.
 * Returns false, and changes nothing, if no row fits. */
bool causes_recognise(struct finding *finding, const struct rank *rank, const char *said);

/* A rank that failed or waits inside MPI. */
struct witness {
    const struct rank *rank;
    const char *said;  /* by MPI, during that call */
    const char *match; /* where in that a row's pattern was found, or NULL */
};

/* The same for the `in-mpi` rows. Returns the witness that a row fits, or NULL. */
const struct witness *causes_recognise_in_mpi(struct finding *finding, struct witness *witnesses,
                                              size_t count);

/* Adds a warning for each row whose `before` conditions hold, unless a finding has its rule. */
void causes_check_host(const struct rank *rank, struct findings *findings);

/* Gives each finding that has a rule and no hint the cure of that rule. */
void causes_add_cures(struct findings *findings);

#endif
