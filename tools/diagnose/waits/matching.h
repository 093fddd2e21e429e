/* MPI's rules for which receive takes which message, applied to one mailbox. */
#ifndef MPIWHY_DIAGNOSE_WAITS_MATCHING_H
#define MPIWHY_DIAGNOSE_WAITS_MATCHING_H

#include "diagnose/waits/ledger.h"

/* Finds the posting's match, and counts it in the messages. Call it for a rank's postings in the
 * order posted. */
void matching_assign(const struct ledger *ledger, const struct rank *rank, struct posting *posting);

/* An earlier receive with a wider wildcard that is likely to have this one's message, or NULL. */
const struct posting *matching_find_thief(const struct mailbox *mailbox,
                                          const struct posting *posting);

#endif
