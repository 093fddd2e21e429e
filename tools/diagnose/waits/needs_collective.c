#include "diagnose/waits/needs.h"

#include <string.h>

/* One set node for each count of collectives that some members have made, in rising order. A rung
 * stands for its own members and all the rungs below, so members at many different collectives
 * still cost one edge each. */
struct ladder {
    uint64_t *counts;
    uint32_t first_node, rungs;
};

enum side team_partner_side(const struct state_team *record)
{
    bool on_a = (record->flags & STATE_TEAM_INTER) && !(record->flags & STATE_TEAM_SIDE_B);
    return on_a ? SIDE_B : SIDE_A;
}

struct seats {
    int first, end;
};

static struct seats seats_of(const struct job_team *team, enum side side)
{
    return (struct seats){ side == SIDE_B ? team->size[0] : 0,
                           side == SIDE_A ? team->size[0] : team_size(team) };
}

/* Of a communicator from a group whose members are evenly spread; otherwise NULL. */
static const struct rank *rank_by_step(const struct job_team *team, int seat)
{
    const struct state_team *record = team->first->record;
    const struct world *world = team->first->rank->world;
    int64_t number = record->first_member + (int64_t)seat * record->member_step;
    return record->member_step && number >= 0 && number < world->size ? &world->ranks[number]
                                                                      : NULL;
}

/* A member with no record of the team can be named if it has no record of anything, or if it is
 * known and has lost no team. */
static uint32_t seat_node(const struct waits *waits, const struct job_team *team, int seat)
{
    const struct job_member *member = team_member(team, seat);
    if (member->rank)
        return member->rank->index;
    const struct rank *known = rank_by_step(team, seat);
    if (known && !known->summary->teams_forgotten && !(known->summary->gaps & STATE_GAP_TEAMS))
        return known->index;
    const struct world *world = team->first->rank->world;
    if (!(team->first->record->flags & (STATE_TEAM_WORLD | STATE_TEAM_LIKE_WORLD)) ||
        seat >= world->size)
        return waits->free_node;
    const struct rank *rank = &world->ranks[seat];
    return rank->status == STATUS_UNKNOWN || rank->status == STATUS_STARTING ? rank->index
                                                                             : waits->free_node;
}

uint32_t needs_any_member(struct waits *waits, const struct job_team *team, enum side side)
{
    uint32_t node;
    struct seats seats = seats_of(team, side);
    if (needs_make_set(waits, set_key(SET_MEMBERS, team->id, side), GATE_ANY, &node))
        for (int seat = seats.first; seat < seats.end; seat++)
            digraph_add_edge(&waits->graph, node, seat_node(waits, team, seat));
    return node;
}

/* False for a member that is not on record and cannot be named. */
static bool seat_count(const struct waits *waits, const struct job_team *team, int seat,
                       uint64_t *count)
{
    const struct job_member *member = team_member(team, seat);
    *count = member->rank ? member->record->collectives : 0;
    return seat_node(waits, team, seat) != waits->free_node;
}

static int compare_counts(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint32_t rungs_below(const struct ladder *ladder, uint64_t number)
{
    uint32_t low = 0, high = ladder->rungs;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (ladder->counts[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_rungs(struct waits *waits, const struct job_team *team, struct seats seats,
                       struct ladder *ladder)
{
    ARRAY(uint64_t) counts = { 0 };
    for (int seat = seats.first; seat < seats.end; seat++) {
        uint64_t count;
        if (seat_count(waits, team, seat, &count) &&
            (counts.count == 0 || counts.items[counts.count - 1] != count))
            ARRAY_PUSH(&counts, count);
    }
    ARRAY_SORT(&counts, compare_counts);
    for (size_t i = 0; i < counts.count; i++)
        if (i == 0 || counts.items[i] != counts.items[ladder->rungs - 1])
            counts.items[ladder->rungs++] = counts.items[i];
    ladder->counts = arena_copy(&waits->arena, counts.items, ladder->rungs, sizeof(uint64_t));
    ARRAY_FREE(&counts);
}

static struct ladder *build_ladder(struct waits *waits, const struct job_team *team,
                                   struct seats seats, enum gate gate)
{
    struct ladder *ladder = ARENA_NEW(&waits->arena, struct ladder);
    list_rungs(waits, team, seats, ladder);
    ladder->first_node = (uint32_t)waits->graph.nodes.count;
    for (uint32_t i = 0; i < ladder->rungs; i++) {
        uint32_t node = digraph_add_node(&waits->graph, gate);
        if (i > 0)
            digraph_add_edge(&waits->graph, node, node - 1);
    }
    for (int seat = seats.first; seat < seats.end; seat++) {
        uint64_t count;
        if (seat_count(waits, team, seat, &count))
            digraph_add_edge(&waits->graph, ladder->first_node + rungs_below(ladder, count),
                             seat_node(waits, team, seat));
    }
    return ladder;
}

/* The members that have not entered collective `number`, or NO_NODE if all have. */
static uint32_t absent_node(struct waits *waits, const struct job_team *team, enum side side,
                            enum gate gate, uint64_t number)
{
    uint64_t key = set_key(SET_LADDER, team->id, (uint64_t)side * 2 + gate);
    struct ladder *ladder = map_get(&waits->sets, key);
    if (!ladder) {
        ladder = build_ladder(waits, team, seats_of(team, side), gate);
        map_put(&waits->sets, key, ladder);
    }
    uint32_t rungs = rungs_below(ladder, number);
    return rungs ? ladder->first_node + rungs - 1 : NO_NODE;
}

static bool is_in_call(const struct rank *rank, uint16_t call)
{
    for (size_t i = 0; i < rank->thread_count; i++)
        if (thread_is_blocked(&rank->threads[i]) && rank->threads[i].call.call == call)
            return true;
    return false;
}

/* MPI_Comm_create_group and MPI_Intercomm_create await ranks that no record names. Any rank that is
 * not in the same call could be one. */
static uint32_t strangers_node(struct waits *waits, const struct world *world, uint16_t call)
{
    size_t known;
    uint64_t key = set_key(SET_STRANGERS, world->key, call);
    if (map_get_index(&waits->sets, key, &known))
        return known == waits->free_node ? NO_NODE : (uint32_t)known;

    uint32_t node = NO_NODE;
    for (int i = 0; i < world->size; i++) {
        if (is_in_call(&world->ranks[i], call))
            continue;
        needs_make_set(waits, key, GATE_ANY, &node);
        digraph_add_edge(&waits->graph, node, world->ranks[i].index);
    }
    if (node == NO_NODE)
        map_put_index(&waits->sets, key, waits->free_node);
    return node;
}

static bool is_root(const struct state_team *record, const struct state_call *call)
{
    return call->tag == (record->flags & STATE_TEAM_INTER ? PEER_ROOT : record->rank);
}

static bool needs_all_partners(const struct state_team *record, const struct state_call *call)
{
    bool collects = call_has(call->call, CALL_TO_ROOT) && is_root(record, call);
    if (call->flags & STATE_CALL_STRICT)
        return true;
    if (!collects && !call_has(call->call, CALL_NEEDS_ALL))
        return false;
    if (call->flags & STATE_CALL_SAME_BYTES)
        return call->bytes > 0;
    if (!(record->flags & STATE_TEAM_INTER))
        return !collects;
    /* On an intercommunicator, what a member sends says nothing of what it gets. */
    bool is_barrier = call->call >= CALL_Barrier && call->call <= CALL_Barrier_init;
    return is_barrier || (call->bytes > 0 && (collects || call->op));
}

/* The members whose data the call cannot do without, or NO_NODE if none of them is absent. */
static uint32_t needed_node(struct waits *waits, const struct rank *rank,
                            const struct state_call *call, const struct job_team *team)
{
    const struct state_team *record = rank_find_team(rank, team->id);
    enum side partners = team_partner_side(record);
    uint64_t number = call->collective.number;
    if (needs_all_partners(record, call))
        return absent_node(waits, team, partners, GATE_ALL, number);

    if (!call_has(call->call, CALL_FROM_ROOT) || is_root(record, call) || call->bytes == 0 ||
        call->tag < 0 || call->tag >= team->size[partners])
        return NO_NODE;
    const struct job_member *root = &team->members[partners][call->tag];
    bool absent = root->rank && root->record->collectives < number;
    return absent ? root->rank->index : NO_NODE;
}

static uint32_t dispute_node(struct waits *waits, struct dispute *dispute)
{
    uint32_t node;
    if (needs_make_set(waits, set_key(SET_DISPUTE, dispute->team->id, 0), GATE_ANY, &node))
        map_put(&waits->dispute_nodes, node, dispute);
    return node;
}

static void add_arrived(struct waits *waits, const struct rank *rank, const struct state_call *call,
                        const struct job_team *team, uint32_t members)
{
    bool unnamed = call->call == CALL_Intercomm_create ||
                   call->call == CALL_Intercomm_create_from_groups ||
                   ((call->call == CALL_Comm_create_group || call_is_from_group(call->call)) &&
                    !team->complete);
    uint32_t strangers = unnamed ? strangers_node(waits, rank->world, call->call) : NO_NODE;
    struct need *need = strangers == NO_NODE
                            ? needs_add(waits, call, NEED_MEMBERS, NEED_MET, members)
                            : needs_add(waits, call, NEED_MEMBERS, NEED_DOUBTFUL, strangers);
    need->state[READING_PROVEN] = NEED_UNKNOWN;
    if (!unnamed && !team->complete && !(team->first->record->flags & STATE_TEAM_FOREIGN))
        need->state[READING_LIKELY] = NEED_UNKNOWN;
}

/* Whether the stack shows MPI communicating, by the names that both MPIs export. */
static bool is_communicating(const struct stack *stack)
{
    static const char *const parts[] = { "progress", "_wait",    "barrier", "bcast",
                                         "reduce",   "alltoall", "gather" };
    for (size_t i = 0; i < stack->depth; i++) {
        const struct place *frame = stack->frames[i];
        for (size_t n = 0; frame->owner == OWNER_MPI && frame->function && n < COUNT_OF(parts); n++)
            if (strcasestr(frame->function, parts[n]))
                return true;
    }
    return false;
}

/* No collective on an open file need wait for the other members: ROMIO's MPI_File_sync does not,
 * nor its writes when collective buffering is off. So the rank must be seen to wait. */
static bool may_be_at_storage(const struct rank *rank, const struct state_call *call)
{
    bool seen_waiting = call->call == CALL_File_open;
    for (size_t i = 0; i < rank->stack_count; i++) {
        const struct rank_stack *thread = &rank->stacks[i];
        if (thread->flags & STATE_STACK_UNINTERRUPTIBLE ||
            (thread->activity == STATE_ACTIVITY_SYSCALL && thread->file[0] == '/'))
            return true;
        seen_waiting |= !(thread->flags & STATE_STACK_MPI_OWN) && is_communicating(thread->stack);
    }
    return !seen_waiting;
}

/* The time may be going into storage or into another world, however the members stand. */
static bool may_be_busy(const struct rank *rank, const struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    return kind == CALL_KIND_CONNECT || (kind == CALL_KIND_FILE && may_be_at_storage(rank, call));
}

static bool has_no_recorded_amount(uint16_t call)
{
    return (call >= CALL_Alltoallw && call <= CALL_Alltoallw_init) ||
           (call >= CALL_Neighbor_alltoallv && call <= CALL_Neighbor_alltoallv_init) ||
           (call >= CALL_Neighbor_alltoallw && call <= CALL_Neighbor_alltoallw_init);
}

/* The members that have come may be moving data among themselves, and need none from the rest. */
static bool may_be_moving_data(const struct rank *rank, const struct state_call *call,
                               const struct job_team *team)
{
    return (double)call->bytes > rank_idle_seconds(rank) * SLOWEST_BYTES_PER_SECOND ||
           (has_no_recorded_amount(call->call) && team_size(team) > 2);
}

/* Whether some rank has ended its use of MPI and still lives, so that it may start a session. */
static bool any_may_start_again(struct waits *waits)
{
    size_t answer = false;
    uint64_t key = set_key(SET_RESTARTERS, 0, 0);
    if (map_get_index(&waits->sets, key, &answer))
        return answer;
    JOB_FOR_EACH_RANK (rank, waits->job)
        answer |= rank->status == STATUS_FINALIZING ||
                  (rank->status == STATUS_FINISHED && (rank->end->flags & STATE_END_NOT_EXITED));
    map_put_index(&waits->sets, key, answer);
    return answer;
}

void needs_add_collective(struct waits *waits, const struct rank *rank,
                          const struct state_call *call)
{
    const struct job_team *team = job_find_team(waits->job, call->team);
    uint64_t number = call->collective.number;
    if (!team || number == 0 || !rank_find_team(rank, call->team)) {
        needs_add(waits, call, NEED_MEMBERS, NEED_UNKNOWN, NO_NODE);
        return;
    }
    struct dispute *dispute = map_get(&waits->disputes.by_team, team->id);
    bool in_step = !dispute || number < dispute->number;
    uint32_t on = in_step ? needed_node(waits, rank, call, team) : NO_NODE;
    if (on != NO_NODE) {
        struct need *need = needs_add(waits, call, NEED_MEMBERS, NEED_SURE, on);
        if (may_be_busy(rank, call))
            need->state[READING_PROVEN] = NEED_UNKNOWN;
        return;
    }

    uint32_t members = needs_any_member(waits, team, SIDE_BOTH);
    bool jammed = dispute && (number == dispute->jams[0] || number == dispute->jams[1]);
    on = jammed ? dispute_node(waits, dispute)
                : absent_node(waits, team, SIDE_BOTH, GATE_ANY, number);
    if (on == NO_NODE) {
        add_arrived(waits, rank, call, team, members);
        return;
    }
    struct need *need = needs_add(waits, call, NEED_MEMBERS, NEED_DOUBTFUL, on);
    need->guard = members;
    bool meets_no_data = jammed && dispute->out_of_step && call_has(call->call, CALL_NEEDS_ALL);
    if (may_be_busy(rank, call) || (!meets_no_data && may_be_moving_data(rank, call, team)) ||
        (call_is_from_group(call->call) && any_may_start_again(waits)))
        need->state[READING_PROVEN] = NEED_UNKNOWN;
}
