#include "record/peers.h"

#include "record/handles.h"

enum { INDEX_BITS = 11, INDEX_SIZE = 1 << INDEX_BITS };
_Static_assert(INDEX_SIZE >= 2 * STATE_PEERS, "a search must end at a free place");

static struct {
    int32_t peer;
    uint32_t entry; /* from 1; 0: free */
} known[INDEX_SIZE];
static uint32_t entries;

struct state_peer *peers_find(int32_t peer)
{
    static struct state_peer unread;
    size_t at = hash_index((uint64_t)peer, INDEX_BITS);

    if (peer < 0)
        return &unread;
    while (known[at].entry && known[at].peer != peer)
        at = (at + 1) % INDEX_SIZE;
    if (!known[at].entry) {
        if (entries == STATE_PEERS) {
            recorder_gap(STATE_GAP_PEERS);
            return &unread;
        }
        recorder.state->peers[entries].peer = peer;
        known[at].peer = peer;
        known[at].entry = recorder.state->summary.peers = ++entries;
    }
    return &recorder.state->peers[known[at].entry - 1];
}
