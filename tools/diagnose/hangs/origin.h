/* Where an outstanding message was sent from. */
#ifndef MPIWHY_DIAGNOSE_HANGS_ORIGIN_H
#define MPIWHY_DIAGNOSE_HANGS_ORIGIN_H

#include "diagnose/waits/ledger.h"

struct origin {
    const char *call;          /* NULL if unknown */
    const struct place *place; /* likewise */
};

/* Fetches the sender's history, so it is for a few messages only. */
struct origin origin_find(const struct message *message);

#endif
