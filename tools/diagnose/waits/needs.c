#include "diagnose/waits/needs.h"

#include "diagnose/waits/matching.h"

struct need *needs_add(struct waits *waits, const struct state_call *call, enum need_kind kind,
                       enum need_state state, uint32_t on)
{
    struct need need = { .call = call, .on = on, .guard = NO_NODE, .kind = (uint8_t)kind };
    need.state[READING_PROVEN] = need.state[READING_LIKELY] = (uint8_t)state;
    ARRAY_PUSH(&waits->needs, need);
    return &waits->needs.items[waits->needs.count - 1];
}

void needs_add_unproven(struct waits *waits, const struct state_call *call, enum need_kind kind,
                        enum need_state likely, uint32_t on)
{
    needs_add(waits, call, kind, likely, on)->state[READING_PROVEN] = NEED_UNKNOWN;
}

bool needs_make_set(struct waits *waits, uint64_t key, enum gate gate, uint32_t *node)
{
    size_t known;
    if (map_get_index(&waits->sets, key, &known)) {
        *node = (uint32_t)known;
        return false;
    }
    *node = digraph_add_node(&waits->graph, gate);
    map_put_index(&waits->sets, key, *node);
    return true;
}

static void add_operation(struct waits *waits, const struct rank *rank,
                          const struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    if (call_has(call->call, CALL_COLLECTIVE))
        needs_add_collective(waits, rank, call);
    else if (kind >= CALL_KIND_SEND && kind <= CALL_KIND_PROBE)
        needs_add_message(waits, rank, call);
    else if (kind == CALL_KIND_WINDOW || kind == CALL_KIND_ACCESS)
        needs_add_window(waits, rank, call);
    else if (kind == CALL_KIND_FILE)
        needs_add_unproven(waits, call, NEED_STORAGE, NEED_MET, NO_NODE);
    else if (kind == CALL_KIND_CLAIMED)
        needs_add_claimed(waits, rank, call);
    else if (kind == CALL_KIND_PARTITIONED)
        needs_add_partitions(waits, rank, call);
    else if (call->call == CALL_Buffer_detach)
        needs_add_buffered(waits, rank);
    else
        needs_add(waits, call, NEED_UNNAMED, NEED_UNKNOWN, NO_NODE);
}

static void add_requests(struct waits *waits, const struct rank *rank,
                         const struct state_call *call)
{
    for (size_t i = 0; i < rank->request_count; i++) {
        const struct state_request_entry *request = &rank->requests[i];
        if (!request_is_awaited(request, call))
            continue;
        size_t first = waits->needs.count;
        add_operation(waits, rank, &request->call);
        if (request->status == STATE_REQUEST_CANCELLING)
            for (size_t n = first; n < waits->needs.count; n++)
                waits->needs.items[n].state[READING_PROVEN] = NEED_UNKNOWN;
    }
    if (call->wait.unknown)
        needs_add(waits, call, NEED_UNNAMED, NEED_UNKNOWN, NO_NODE);
}

static void add_wait(struct waits *waits, const struct rank *rank, const struct rank_thread *thread,
                     const struct state_call *call)
{
    struct wait wait = { rank, thread, call, NO_NODE, (uint32_t)waits->needs.count, 0 };
    if (call_kind(call->call) == CALL_KIND_WAIT)
        add_requests(waits, rank, call);
    else
        add_operation(waits, rank, call);
    if (waits->needs.count == wait.first_need)
        needs_add(waits, call, NEED_UNNAMED, NEED_UNKNOWN, NO_NODE);
    wait.need_count = (uint32_t)waits->needs.count - wait.first_need;
    ARRAY_PUSH(&waits->list, wait);
}

static void add_rank(struct waits *waits, const struct rank *rank)
{
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct state_call *calls;
        size_t count = thread_waits(&rank->threads[i], &calls);
        for (size_t n = 0; n < count; n++)
            add_wait(waits, rank, &rank->threads[i], &calls[n]);
    }
}

void waits_build(struct waits *waits, const struct job *job)
{
    *waits = (struct waits){ .job = job };
    ledger_open(&waits->ledger, job);
    JOB_FOR_EACH_RANK (rank, job)
        matching_assign(&waits->ledger, rank);
    partitions_index(waits);
    disputes_find(&waits->disputes, job);
    ARRAY_RESERVE(&waits->list, 1);
    for (uint32_t i = 0; i < job->rank_count; i++)
        digraph_add_node(&waits->graph, GATE_ALL);
    waits->first_set = waits->free_node = digraph_add_node(&waits->graph, GATE_ALL);

    waits->networks = ARENA_ARRAY(&waits->arena, enum health, job->rank_count + 1);
    waits->first_waits = ARENA_ARRAY(&waits->arena, uint32_t, job->rank_count + 1);
    JOB_FOR_EACH_RANK (rank, job) {
        if (status_is_waiting(rank->status))
            add_rank(waits, rank);
        waits->first_waits[rank->index + 1] = (uint32_t)waits->list.count;
    }
    waits->set_end = (uint32_t)waits->graph.nodes.count;
    waits->set_edges = waits->graph.edges.count;
    for (size_t i = 0; i < waits->list.count; i++)
        waits->list.items[i].node = digraph_add_node(&waits->graph, GATE_ALL);
}
