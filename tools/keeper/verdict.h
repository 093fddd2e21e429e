/* When the host's file cannot be written, its ranks are all that anyone will ever know of them. */
#ifndef MPIWHY_KEEPER_VERDICT_H
#define MPIWHY_KEEPER_VERDICT_H

#include "keeper/ranks.h"

/* Runs `mpiwhy merge` on the copies in memory, and has a report of errors printed, once. */
void verdict_tell(const kept_ranks *ranks, struct pack *pack);

#endif
