#include "record/tables/peers.h"

_Static_assert(STATE_PEERS <= UINT16_MAX, "an entry's number must fit");

static struct state_peer unread = { .peer = PEER_NONE };

struct state_peer *peers_find(int32_t peer)
{
    uint16_t *entry_of = recorder.indexes->entry_of_peer;

    if (peer < 0 || peer >= STATE_RANKS_MAX)
        return &unread;
    if (!entry_of[peer]) {
        int32_t entry = owners_add(&recorder.indexes->peer_owners, recorder.state, SECTION_peers);

        if (entry < 0) {
            recorder_gap(STATE_GAP_PEERS);
            return &unread;
        }
        recorder.state->peers[entry].peer = peer;
        entry_of[peer] = (uint16_t)(entry + 1);
    }
    return &recorder.state->peers[entry_of[peer] - 1];
}

struct state_peer *peers_find_twin(struct recorder_thread *thread, const struct state_peer *first)
{
    if (first == &unread)
        return &thread->unread;

    int32_t entry = owners_find_twin(&recorder.indexes->peer_owners, recorder.state, SECTION_peers,
                                     (uint32_t)(first - recorder.state->peers), thread->number);

    if (entry < 0) {
        recorder_gap(STATE_GAP_PEERS | STATE_GAP_TALLIES);
        return &thread->unread;
    }
    recorder.state->peers[entry].peer = first->peer;
    return &recorder.state->peers[entry];
}

uint16_t peers_owner(const struct recorder_thread *thread, const struct state_peer *tallies)
{
    return thread->number == 0 || tallies == &thread->unread
               ? thread->number
               : owner_of(&recorder.indexes->peer_owners,
                          (uint32_t)(tallies - recorder.state->peers));
}
