/* What each kind of operation needs of other ranks. */
#ifndef MPIWHY_DIAGNOSE_WAITS_NEEDS_H
#define MPIWHY_DIAGNOSE_WAITS_NEEDS_H

#include "diagnose/waits/waits.h"

/* Makes the graph of what every rank waits for. */
void waits_build(struct waits *waits, const struct job *job);

/* The rest is for waits_build: each adds needs to the latest wait, and set nodes to the graph. */

/* Far below what even a crowded host copies. */
enum { SLOWEST_BYTES_PER_SECOND = 16 << 20 };

/* Both halves of a send, receive or probe. */
void needs_add_message(struct waits *waits, const struct rank *rank, const struct state_call *call);
/* The receive of a message that a matched probe has claimed. */
void needs_add_claimed(struct waits *waits, const struct rank *rank, const struct state_call *call);
/* MPI_Buffer_detach, which awaits the messages that are still in the buffer. */
void needs_add_buffered(struct waits *waits, const struct rank *rank);
void needs_add_partitions(struct waits *waits, const struct rank *rank,
                          const struct state_call *call);
void needs_add_collective(struct waits *waits, const struct rank *rank,
                          const struct state_call *call);
/* A call on a window that is not collective. */
void needs_add_window(struct waits *waits, const struct rank *rank, const struct state_call *call);

/* Adds a need with this state in both readings. The pointer lasts until the next is added. */
struct need *needs_add(struct waits *waits, const struct state_call *call, enum need_kind kind,
                       enum need_state state, uint32_t on);

/* Adds a need that is unknown to a proof. */
void needs_add_unproven(struct waits *waits, const struct state_call *call, enum need_kind kind,
                        enum need_state likely, uint32_t on);

/* What keeps an active partitioned request from completing. */
struct partitions_lack {
    enum {
        LACKS_NOTHING,
        LACKS_PARTNER, /* the peer has no request that is paired with it */
        LACKS_START,   /* of `other`, which is behind */
        LACKS_READY,   /* `other` is the send, and may be the request itself */
    } what;
    const struct rank *rank; /* whose doing that is; NULL if it is not on record */
    const struct state_call *other;
};

struct partitions_lack partitions_find_lack(const struct waits *waits, const struct rank *rank,
                                            const struct state_call *call);
/* The peer's request that is paired with this one, or NULL. */
const struct state_call *partitions_find_partner(const struct waits *waits, const struct rank *rank,
                                                 const struct state_call *call);
void partitions_index(struct waits *waits);

enum side { SIDE_A, SIDE_B, SIDE_BOTH };

/* The side that a member exchanges data with. */
enum side team_partner_side(const struct state_team *record);

/* A node that is free once any member of that side is. */
uint32_t needs_any_member(struct waits *waits, const struct job_team *team, enum side side);

enum set_kind {
    SET_MEMBERS,
    SET_LADDER,
    SET_STRANGERS,
    SET_DISPUTE,
    SET_LOCKS,
    SET_HOLDERS,
    SET_RESTARTERS
};

static inline uint64_t set_key(enum set_kind kind, uint64_t team, uint64_t detail)
{
    return hash_mix(hash_mix(kind, team), detail);
}

/* Sets `node` to the set node with this key. Returns true if it is new, and so has no edges yet. */
bool needs_make_set(struct waits *waits, uint64_t key, enum gate gate, uint32_t *node);

#endif
