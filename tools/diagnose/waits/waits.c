#include "diagnose/waits/waits.h"

#include "diagnose/network/network.h"

bool waits_on_sick_network(const struct waits *waits, const struct rank *rank)
{
    if (!rank)
        return false;
    enum health *health = &waits->networks[rank->index];
    if (*health == HEALTH_UNASKED)
        *health = network_suspect(waits->job, rank->world->index, rank->number) ? HEALTH_SICK
                                                                                : HEALTH_SOUND;
    return *health == HEALTH_SICK;
}

/* The call has not returned, so one of its operations is incomplete. That is a doubtful one only if
 * nothing else can account for it. */
static bool doubt_holds(const struct waits *waits, const struct wait *wait)
{
    bool doubtful = false, credible = false, met = false;
    WAIT_FOR_EACH_NEED (need, waits, wait) {
        enum need_state state = need->state[waits->reading];
        if (state == NEED_UNKNOWN ||
            (state == NEED_MET && waits_on_sick_network(waits, waits_rank_at(waits, need->on))))
            return false;
        met |= state == NEED_MET;
        doubtful |= state == NEED_DOUBTFUL;
        credible |= state == NEED_DOUBTFUL && !need->weak;
    }
    return doubtful && (credible || !met) && !waits_on_sick_network(waits, wait->rank);
}

static void open_need(struct waits *waits, const struct wait *wait, struct need *need)
{
    need->open = true;
    digraph_add_edge(&waits->graph, wait->node, need->on);
    if (waits->reading == READING_PROVEN && need->guard != NO_NODE)
        digraph_add_guard(&waits->graph, wait->node, need->guard);
}

static enum gate wire_all(struct waits *waits, const struct wait *wait)
{
    bool sure = false;
    WAIT_FOR_EACH_NEED (need, waits, wait)
        if (need->state[waits->reading] == NEED_SURE) {
            open_need(waits, wait, need);
            sure = true;
        }
    if (sure || !doubt_holds(waits, wait))
        return GATE_ALL;

    WAIT_FOR_EACH_NEED (need, waits, wait) {
        if (need->state[waits->reading] == NEED_DOUBTFUL)
            open_need(waits, wait, need);
        else if (waits->reading == READING_PROVEN)
            digraph_add_guard(&waits->graph, wait->node, need->on);
    }
    return GATE_ANY;
}

static enum gate wire_any(struct waits *waits, const struct wait *wait)
{
    WAIT_FOR_EACH_NEED (need, waits, wait) {
        enum need_state state = need->state[waits->reading];
        if (state == NEED_MET || state == NEED_UNKNOWN ||
            (state == NEED_DOUBTFUL && waits_on_sick_network(waits, wait->rank)))
            return GATE_ALL;
    }
    WAIT_FOR_EACH_NEED (need, waits, wait)
        open_need(waits, wait, need);
    return GATE_ANY;
}

static void wire_rank(struct waits *waits, uint32_t index)
{
    const struct rank *rank = &waits->job->ranks[index];
    bool held = waits->reading == READING_PROVEN
                    ? rank_is_proven(rank)
                    : status_is_waiting(rank->status) || rank_reached_finalize(rank);
    struct digraph_node *nodes = waits->graph.nodes.items;
    nodes[index].gate = held ? GATE_ANY : GATE_ALL;
    RANK_FOR_EACH_WAIT (wait, waits, index) {
        bool any = call_has(wait->call->call, CALL_ANY);
        nodes[wait->node].gate = (uint8_t)(any ? wire_any(waits, wait) : wire_all(waits, wait));
        if (held)
            digraph_add_edge(&waits->graph, index, wait->node);
    }
}

void waits_solve(struct waits *waits, enum reading reading)
{
    waits->reading = reading;
    waits->graph.edges.count = waits->set_edges;
    for (size_t i = 0; i < waits->needs.count; i++)
        waits->needs.items[i].open = waits->needs.items[i].explained = false;
    for (uint32_t i = 0; i < waits->job->rank_count; i++)
        wire_rank(waits, i);
    digraph_solve(&waits->graph);
}

bool waits_has_open_need(const struct waits *waits, const struct wait *wait)
{
    WAIT_FOR_EACH_NEED (need, waits, wait)
        if (need->open)
            return true;
    return false;
}

void waits_mark_set(const struct waits *waits, uint32_t node, bool *marks)
{
    if (node == NO_NODE || marks[node])
        return;
    marks[node] = true;
    if (node < waits->first_set)
        return;
    ARRAY(uint32_t) pending = { 0 };
    ARRAY_PUSH(&pending, node);
    while (pending.count > 0) {
        uint32_t set = pending.items[--pending.count];
        for (uint32_t i = 0; i < waits->graph.nodes.items[set].target_count; i++) {
            uint32_t target = digraph_targets(&waits->graph, set)[i];
            if (!marks[target] && target >= waits->first_set)
                ARRAY_PUSH(&pending, target);
            marks[target] = true;
        }
    }
    ARRAY_FREE(&pending);
}

void waits_free(struct waits *waits)
{
    ledger_free(&waits->ledger);
    disputes_free(&waits->disputes);
    digraph_free(&waits->graph);
    ARRAY_FREE(&waits->list);
    ARRAY_FREE(&waits->needs);
    map_free(&waits->sets);
    map_free(&waits->dispute_nodes);
    map_free(&waits->partitioned);
    arena_free(&waits->arena);
}
