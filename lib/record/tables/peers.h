/* The state's tallies of messages by peer. While editing. */
#ifndef MPIWHY_RECORD_TABLES_PEERS_H
#define MPIWHY_RECORD_TABLES_PEERS_H

#include "record/tables/recorder.h"

/* The peer's entry, which never moves. For a PEER_ value, or when the table is full, it is one
 * that nobody reads. */
struct state_peer *peers_find(int32_t peer);

static inline void tally_add(struct state_tally *tally, uint64_t team, int32_t tag)
{
    tally->count++;
    tally->hashes += state_message_hash(team, tag);
    tally->tags += (uint64_t)tag;
}

static inline void tally_take_back(struct state_tally *tally, uint64_t team, int32_t tag)
{
    tally->count--;
    tally->hashes -= state_message_hash(team, tag);
    tally->tags -= (uint64_t)tag;
}

#endif
