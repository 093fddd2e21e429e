/* Whether a rank's records are fit to prove a hang. */
#ifndef MPIWHY_DIAGNOSE_WAITS_PROOF_H
#define MPIWHY_DIAGNOSE_WAITS_PROOF_H

#include "model/status.h"

/* It is blocked or finished, its records are current and show all that it waits for, and nothing
 * but the end of a blocked call lets it make another. */
bool rank_is_proven(const struct rank *rank);

/* Its tallies and its table of requests hold every message. */
bool rank_counts_all_messages(const struct rank *rank);

/* Something could take it out of a call that no other rank will complete. Only the program's own
 * doing counts: a signal from a user or a scheduler could end any wait. */
bool rank_may_be_woken(const struct rank *rank);

/* For a rank that may be: what follows its name, as in "has a timer that...". */
const char *rank_describe_waker(const struct rank *rank);

#endif
