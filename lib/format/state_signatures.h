/* The datatypes of a few calls from each site, with what a reader needs to find the other end. */
#ifndef MPIWHY_FORMAT_STATE_SIGNATURES_H
#define MPIWHY_FORMAT_STATE_SIGNATURES_H

#include "format/state_bound.h"

enum { STATE_SIGNATURES = 4096, STATE_SIGNATURE_ELEMENTS = 19 };

enum state_signature_role {
    STATE_SENDS = 1 << 0,
    STATE_RECEIVES = 1 << 1,
};

/* One side of a call. What came before a message is told by the peer's tally, with the receives
 * that were still posted; before a collective, by its team. The two sides of an access to a window
 * have no team, and a `before` of their own. */
struct state_signature {
    uint64_t site;
    uint64_t team;
    uint32_t before; /* how many messages or collectives */
    uint32_t hash;   /* of those */
    int32_t peer BOUND(peer);
    int32_t tag; /* of a collective, its root */
    uint16_t call BOUND(call);
    uint16_t path;
    uint8_t role;                               /* enum state_signature_role */
    uint8_t elements[STATE_SIGNATURE_ELEMENTS]; /* its first predefined types; 0 ends the list */
};

#endif
