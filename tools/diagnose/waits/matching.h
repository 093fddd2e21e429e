/* MPI's rules for which receive takes which message, applied to one mailbox. */
#ifndef MPIWHY_DIAGNOSE_WAITS_MATCHING_H
#define MPIWHY_DIAGNOSE_WAITS_MATCHING_H

#include "diagnose/waits/ledger.h"

/* Finds each of the rank's postings its match, and gives each sender the messages that are left. */
void matching_assign(struct ledger *ledger, const struct rank *rank);

/* An earlier receive with a wider wildcard that is likely to have this one's message, or NULL. */
const struct posting *matching_find_thief(const struct mailbox *mailbox,
                                          const struct posting *posting);

#endif
