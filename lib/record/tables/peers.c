#include "record/tables/peers.h"

#include "record/tables/growth.h"

_Static_assert(STATE_PEERS <= UINT16_MAX, "an entry's number must fit");

struct state_peer *peers_find(int32_t peer)
{
    static struct state_peer unread;
    uint16_t *entry_of = recorder.indexes->entry_of_peer;
    uint32_t entries = recorder.indexes->peer_count;

    if (peer < 0 || peer >= STATE_RANKS_MAX)
        return &unread;
    if (!entry_of[peer]) {
        if (!table_make_room(recorder.state, SECTION_peers, entries + 1)) {
            recorder_gap(STATE_GAP_PEERS);
            return &unread;
        }
        recorder.state->peers[entries].peer = peer;
        entry_of[peer] = (uint16_t)++recorder.indexes->peer_count;
        table_grow(recorder.state, SECTION_peers, entries + 1);
    }
    return &recorder.state->peers[entry_of[peer] - 1];
}
