#include "diagnose/waits/needs.h"

/* Besides a rank, or PEER_ANY for MPI_Win_lock_all, a set of holders may be for this target. */
enum { SOME_TARGET = PEER_NONE };

static const struct state_epoch *rank_find_epoch(const struct rank *rank, uint64_t window,
                                                 int32_t peer)
{
    for (size_t i = 0; i < rank->epoch_count; i++)
        if (rank->epochs[i].window == window && rank->epochs[i].peer == peer)
            return &rank->epochs[i];
    return NULL;
}

/* A rank that is itself held up at this target may not have been given the lock that it asked for.
 */
static bool is_acquiring(const struct rank *rank, const struct state_epoch *epoch)
{
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct state_call *call = &rank->threads[i].call;
        if (thread_is_blocked(&rank->threads[i]) && call->team == epoch->window &&
            !call_has(call->call, CALL_COLLECTIVE) &&
            (call->peer == epoch->peer || call->peer == PEER_ANY || epoch->peer == PEER_ANY))
            return true;
    }
    return false;
}

static uint64_t holders_key(uint64_t window, int32_t target, enum state_lock lock)
{
    return set_key(SET_HOLDERS, window, (uint64_t)(uint32_t)target << 2 | lock);
}

static void add_holder(struct waits *waits, const struct rank *rank, uint64_t key)
{
    uint32_t node;
    needs_make_set(waits, key, GATE_ANY, &node);
    digraph_add_edge(&waits->graph, node, rank->index);
}

static void index_holders(struct waits *waits, const struct job_team *window)
{
    void **done = map_slot(&waits->sets, set_key(SET_LOCKS, window->id, 0));
    if (*done)
        return;
    *done = waits;
    for (int seat = 0; seat < team_size(window); seat++) {
        const struct rank *rank = team_member(window, seat)->rank;
        for (size_t i = 0; rank && i < rank->epoch_count; i++) {
            const struct state_epoch *epoch = &rank->epochs[i];
            if (epoch->window != window->id || epoch->lock == STATE_UNLOCKED ||
                is_acquiring(rank, epoch))
                continue;
            add_holder(waits, rank, holders_key(window->id, epoch->peer, epoch->lock));
            add_holder(waits, rank, holders_key(window->id, SOME_TARGET, epoch->lock));
        }
    }
}

/* MPI may take a lock at any time up to the unlock, so neither end of a conflict is ever sure. */
static void add_conflict(struct waits *waits, const struct rank *rank,
                         const struct state_call *call, const struct job_team *window, uint64_t key)
{
    size_t holders;
    if (!map_get_index(&waits->sets, key, &holders))
        return;
    uint32_t members = needs_any_member(waits, window, SIDE_BOTH);
    struct need *need = needs_add(waits, call, NEED_LOCK, NEED_DOUBTFUL, (uint32_t)holders);
    need->guard = members;
    const struct rank *target = rank_peer(rank, call->team, call->peer);
    bool moves_no_data = call->call == CALL_Win_lock || call->call == CALL_Win_lock_all;
    if (!moves_no_data && (!target || target->host != rank->host))
        need->state[READING_PROVEN] = NEED_UNKNOWN;
}

static void add_lock(struct waits *waits, const struct rank *rank, const struct state_call *call,
                     const struct job_team *window, int32_t target, enum state_lock lock)
{
    index_holders(waits, window);
    int32_t scope = target == PEER_ANY ? SOME_TARGET : target;
    add_conflict(waits, rank, call, window, holders_key(window->id, scope, STATE_LOCK_EXCLUSIVE));
    if (lock != STATE_LOCK_EXCLUSIVE)
        return;
    add_conflict(waits, rank, call, window, holders_key(window->id, target, STATE_LOCK_SHARED));
    add_conflict(waits, rank, call, window, holders_key(window->id, PEER_ANY, STATE_LOCK_SHARED));
}

/* What `peer` has recorded of its dealings with `rank`; false if that may have been lost. */
static bool find_counterpart(const struct rank *peer, const struct rank *rank, uint64_t window,
                             struct state_epoch *counterpart)
{
    const struct state_epoch *epoch = rank_find_epoch(peer, window, rank->number);
    *counterpart = epoch ? *epoch : (struct state_epoch){ 0 };
    return peer->world == rank->world && !(peer->summary->gaps & STATE_GAP_EPOCHS) &&
           !(rank->summary->gaps & STATE_GAP_EPOCHS);
}

static bool is_behind(uint32_t count, uint32_t needed)
{
    return (int32_t)(needed - count) > 0;
}

/* Post, start, complete and wait: an origin needs its target's post, and a target its origins'
 * completes. MPI may put off the first until the complete, or buffer past it. */
static void add_handshake(struct waits *waits, const struct rank *rank,
                          const struct state_call *call, const struct state_epoch *epoch)
{
    const struct rank *peer = rank_peer(rank, call->team, epoch->peer);
    bool exposes = call->call == CALL_Win_wait || call->call == CALL_Win_test;
    bool closing = call->call == CALL_Win_complete;
    if (!peer || (exposes ? epoch->posts == epoch->waits
                          : epoch->starts == 0 || (epoch->starts == epoch->completes && !closing)))
        return;

    struct state_epoch theirs;
    bool known = find_counterpart(peer, rank, call->team, &theirs);
    bool behind = exposes ? is_behind(theirs.completes, epoch->posts)
                          : is_behind(theirs.posts, epoch->starts);
    enum need_state state = !behind ? NEED_MET : exposes ? NEED_SURE : NEED_DOUBTFUL;
    struct need *need =
        needs_add(waits, call, exposes ? NEED_COMPLETE : NEED_POST, state, peer->index);
    if (!known || (!behind && peer->host != rank->host))
        need->state[READING_PROVEN] = NEED_UNKNOWN;
}

static void add_epochs(struct waits *waits, const struct rank *rank, const struct state_call *call,
                       const struct job_team *window)
{
    for (size_t i = 0; i < rank->epoch_count; i++) {
        const struct state_epoch *epoch = &rank->epochs[i];
        if (epoch->window != window->id ||
            (call->peer >= 0 && epoch->peer != call->peer && epoch->peer != PEER_ANY))
            continue;
        if (epoch->lock == STATE_UNLOCKED || call->peer == PEER_NONE)
            add_handshake(waits, rank, call, epoch);
        else
            add_lock(waits, rank, call, window, call->peer >= 0 ? call->peer : epoch->peer,
                     epoch->lock);
    }
}

void needs_add_window(struct waits *waits, const struct rank *rank, const struct state_call *call)
{
    const struct job_team *window = job_find_team(waits->job, call->team);
    if (!window)
        return;
    size_t before = waits->needs.count;
    if (call->call != CALL_Win_lock && call->call != CALL_Win_lock_all)
        add_epochs(waits, rank, call, window);
    else if (!(call->flags & STATE_CALL_ASSERTED))
        add_lock(waits, rank, call, window, call->peer,
                 call->flags & STATE_CALL_EXCLUSIVE ? STATE_LOCK_EXCLUSIVE : STATE_LOCK_SHARED);
    if (waits->needs.count > before)
        return;

    const struct rank *target = rank_peer(rank, call->team, call->peer);
    uint32_t on = target ? target->index : needs_any_member(waits, window, SIDE_BOTH);
    needs_add_unproven(waits, call, NEED_TARGET, NEED_MET, on);
}
