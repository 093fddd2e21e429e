/* The state's tallies of messages by peer. While editing. */
#ifndef MPIWHY_RECORD_TABLES_PEERS_H
#define MPIWHY_RECORD_TABLES_PEERS_H

#include "record/tables/recorder.h"

/* The peer's entry, which never moves. For a PEER_ value, or when the table is full, it is one
 * that nobody reads. */
struct state_peer *peers_find(int32_t peer);

struct state_peer *peers_find_twin(struct recorder_thread *thread, const struct state_peer *first);

/* The entry in which this thread counts the messages of the peer that was found. */
static inline struct state_peer *peers_of_thread(struct recorder_thread *thread,
                                                 struct state_peer *found)
{
    return RARELY(thread->number) ? peers_find_twin(thread, found) : found;
}

/* Of an entry that the thread got there: its own number, or OWNER_SHARED. */
uint16_t peers_owner(const struct recorder_thread *thread, const struct state_peer *tallies);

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
