/* Why a send or receive lacks its other half, although the program seems to provide one. */
#ifndef MPIWHY_DIAGNOSE_HANGS_NEAR_MISS_H
#define MPIWHY_DIAGNOSE_HANGS_NEAR_MISS_H

#include "diagnose/hangs/hang.h"

/* Adds evidence, a site and a hint for a persistent request that was not started, a wildcard that
 * took the message, or a probe that holds it. Returns false if there is none of these. */
bool near_miss_note(struct hang *hang, struct finding *finding, const struct wait *wait,
                    const struct need *need);

#endif
