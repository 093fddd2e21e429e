/* Why a send or receive lacks its other half, although the program seems to provide one. */
#ifndef MPIWHY_DIAGNOSE_HANGS_NEAR_MISS_H
#define MPIWHY_DIAGNOSE_HANGS_NEAR_MISS_H

#include "diagnose/hangs/hang.h"

/* Adds evidence, a site and a hint for a persistent request that was not started, or a wildcard
 * that took the message. Returns false if there is neither. */
bool near_miss_note(struct hang *hang, struct finding *finding, const struct wait *wait,
                    const struct need *need);

#endif
