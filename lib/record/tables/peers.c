#include "record/tables/peers.h"

#include "record/tables/growth.h"

/* For each rank of the world, its entry counted from 1; or 0. Untouched, it costs no memory. */
static uint16_t entry_of[STATE_RANKS_MAX];
static uint32_t entries;

_Static_assert(STATE_PEERS <= UINT16_MAX, "an entry's number must fit");

struct state_peer *peers_find(int32_t peer)
{
    static struct state_peer unread;

    if (peer < 0 || peer >= STATE_RANKS_MAX)
        return &unread;
    if (!entry_of[peer]) {
        if (!table_make_room(recorder.state, SECTION_peers, entries + 1)) {
            recorder_gap(STATE_GAP_PEERS);
            return &unread;
        }
        recorder.state->peers[entries].peer = peer;
        entry_of[peer] = (uint16_t)++entries;
        table_grow(recorder.state, SECTION_peers, entries);
    }
    return &recorder.state->peers[entry_of[peer] - 1];
}
