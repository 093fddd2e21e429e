/* The kinds of hang, in their order of precedence. The first four report the roots of the solved
 * graph that an earlier kind has not explained. */
#ifndef MPIWHY_DIAGNOSE_HANGS_KINDS_H
#define MPIWHY_DIAGNOSE_HANGS_KINDS_H

#include "diagnose/hangs/hang.h"

/* Reports every dispute, whether or not it holds ranks up. */
void collective_mismatch_report(struct hang *hang);
void message_mismatch_report(struct hang *hang);
void finished_peer_report(struct hang *hang);
void deadlock_report(struct hang *hang);

/* For a quiet job in which no rank is stuck. Each returns false if it has nothing to say. */
enum suspects {
    SUSPECTS_FROZEN,
    SUSPECTS_AWAITED,    /* outside MPI, with a wait leading to them */
    SUSPECTS_UNFINISHED, /* outside MPI while others have reached MPI_Finalize */
};
bool stalled_rank_report(struct hang *hang, enum suspects suspects);
/* With `plain_only`, only if storage or the network shows trouble. */
bool transport_report(struct hang *hang, bool plain_only);
void unexplained_report(struct hang *hang);

/* For a job whose ranks have all finished: messages never received, requests never completed. */
void leftovers_report(struct hang *hang);

/* Waits that reached the timeout, and ended. */
void long_wait_report(struct hang *hang);

/* Fills in the findings' graph for renderers. `first` is the finding to mark, or NULL. */
void picture_draw(struct hang *hang, const struct finding *first);

#endif
