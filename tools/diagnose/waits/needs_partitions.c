#include "diagnose/waits/needs.h"

static uint16_t opposite(uint16_t call)
{
    return call == CALL_Psend_init ? CALL_Precv_init : CALL_Psend_init;
}

static uint64_t key_of(const struct rank *owner, const struct rank *peer, uint16_t made_by,
                       const struct state_call *call)
{
    uint64_t ends = hash_mix(hash_mix(owner->index, peer->index), made_by);
    return hash_mix(hash_mix(ends, call->team),
                    (uint64_t)call->partitions.earlier << 32 | (uint32_t)call->tag);
}

void partitions_index(struct waits *waits)
{
    JOB_FOR_EACH_RANK (rank, waits->job) {
        for (size_t i = 0; i < rank->request_count; i++) {
            const struct state_call *call = &rank->requests[i].call;
            const struct rank *peer = call_kind(call->call) == CALL_KIND_PARTITIONED
                                          ? rank_peer(rank, call->team, call->peer)
                                          : NULL;
            if (peer)
                map_put(&waits->partitioned, key_of(rank, peer, call->call, call), (void *)call);
        }
    }
}

const struct state_call *partitions_find_partner(const struct waits *waits, const struct rank *rank,
                                                 const struct state_call *call)
{
    const struct rank *peer = rank_peer(rank, call->team, call->peer);
    return peer ? map_get(&waits->partitioned, key_of(peer, rank, opposite(call->call), call))
                : NULL;
}

static bool is_unready(const struct state_call *call)
{
    return call->call == CALL_Psend_init && call->partitions.ready < call->count;
}

struct partitions_lack partitions_find_lack(const struct waits *waits, const struct rank *rank,
                                            const struct state_call *call)
{
    const struct rank *peer = rank_peer(rank, call->team, call->peer);
    const struct state_call *other = partitions_find_partner(waits, rank, call);
    int32_t lead = other ? (int32_t)(call->partitions.starts - other->partitions.starts) : 0;

    if (peer && is_unready(call))
        return (struct partitions_lack){ LACKS_READY, rank, call };
    if (!other || lead > 0)
        return (struct partitions_lack){ other ? LACKS_START : LACKS_PARTNER, peer, other };
    return (struct partitions_lack){ lead == 0 && is_unready(other) ? LACKS_READY : LACKS_NOTHING,
                                     peer, other };
}

/* Otherwise it may have done its part, and freed its request. */
static bool has_freed_none(const struct rank *rank, uint16_t made_by)
{
    uint64_t made = 0, kept = 0;
    RANK_FOR_EACH_SITE (site, rank)
        made += site->call == made_by ? site->calls : 0;
    for (size_t i = 0; i < rank->request_count; i++)
        kept += rank->requests[i].call.call == made_by;
    return made == kept && rank_sites(rank).count > 0 && !(rank->summary->gaps & STATE_GAP_SITES);
}

void needs_add_partitions(struct waits *waits, const struct rank *rank,
                          const struct state_call *call)
{
    struct partitions_lack lack = partitions_find_lack(waits, rank, call);
    if (!lack.rank || !call->team) {
        needs_add(waits, call, NEED_UNNAMED, NEED_UNKNOWN, NO_NODE);
        return;
    }
    /* A send may complete with no receive, and an empty message needs no partition. */
    bool is_sure = call->bytes > 0 && (call->call == CALL_Precv_init || lack.what == LACKS_READY);
    enum need_state state = lack.what == LACKS_NOTHING ? NEED_MET
                            : is_sure                  ? NEED_SURE
                                                       : NEED_DOUBTFUL;
    struct need *need = needs_add(waits, call, NEED_PARTITIONS, state, lack.rank->index);
    bool has_had_time = lack.rank->host == rank->host &&
                        (double)call->bytes <= rank_idle_seconds(rank) * SLOWEST_BYTES_PER_SECOND;
    if (!(is_sure || has_had_time) || state == NEED_MET || lack.rank->world != rank->world ||
        ((rank->summary->gaps | lack.rank->summary->gaps) & STATE_GAP_TEAMS) ||
        (lack.what == LACKS_PARTNER && !has_freed_none(lack.rank, opposite(call->call))))
        need->state[READING_PROVEN] = NEED_UNKNOWN;
}
