#include "support/builder_private.h"

#include <check.h>
#include <string.h>

/* Not ck_assert, which reports to the parent process even when all is well. */
static void need_room(uint32_t used, uint32_t length, const char *table)
{
    if (used >= length)
        ck_abort_msg("the builder has run out of %s", table);
}

struct state_team *builder_team(struct builder *builder, int rank, struct state_team team)
{
    struct state *state = builder_state(builder, rank);
    need_room(STATE_COUNT(state, teams), STATE_TEAMS, "groups");
    team.kind = team.kind ? team.kind : STATE_TEAM_COMM;
    state->teams[STATE_COUNT(state, teams)] = team;
    STATE_COUNT(state, checkpoints)++;
    return &state->teams[STATE_COUNT(state, teams)++];
}

void builder_thread(struct builder *builder, uint32_t slot)
{
    builder->slot = slot;
}

static struct state_thread *current_thread(struct builder *builder, struct state *state)
{
    struct state_thread *thread = &state->threads[builder->slot];
    if (!thread->tid) {
        thread->tid = (uint32_t)state->header.pid + 100000 * builder->slot;
        state->watch.threads++;
        state->watch.program_threads++;
    }
    if (STATE_COUNT(state, threads) <= builder->slot)
        STATE_COUNT(state, threads) = builder->slot + 1;
    STATE_COUNT(state, rings) = state_ring_start(STATE_COUNT(state, threads));
    return thread;
}

static void move(struct state *state, struct state_thread *thread, enum state_phase phase)
{
    thread->phase = phase;
    thread->progress++;
    state->watch.progress++;
}

static void tally(struct state *state, bool sent, uint64_t team, int32_t peer, int32_t tag)
{
    if (peer < 0)
        return;
    struct state_peer *entry = state->peers;
    while (entry < state->peers + STATE_COUNT(state, peers) && entry->peer != peer)
        entry++;
    if (entry == state->peers + STATE_COUNT(state, peers))
        need_room(STATE_COUNT(state, peers)++, STATE_PEERS, "peers");
    entry->peer = peer;
    struct state_tally *sums = sent ? &entry->sent : &entry->received;
    sums->count++;
    sums->hashes += state_message_hash(team, tag);
    sums->tags += (uint64_t)tag;
}

static void number_collective(struct state *state, struct state_call *call)
{
    uint32_t index = 0;
    while (index < STATE_COUNT(state, teams) && state->teams[index].id != call->team)
        index++;
    need_room(index, STATE_COUNT(state, teams), "groups to look through");
    struct state_team *team = &state->teams[index];
    bool inter = team->flags & STATE_TEAM_INTER;
    const uint64_t shared[] = {
        call->call,
        call->op,
        !inter && call_has(call->call, CALL_FROM_ROOT | CALL_TO_ROOT) ? (uint64_t)call->peer : 0,
        !inter && (call->flags & STATE_CALL_SAME_BYTES) ? call->bytes : 0,
    };
    uint64_t number = call->collective.number = ++team->collectives;
    call->collective.hash = team->hash = (uint32_t)hash_bytes(team->hash, shared, sizeof shared);
    team->last_site = call->site;
    team->last_call = call->call;
    if ((number & (number - 1)) == 0)
        state->checkpoints[index].hashes[__builtin_ctzll(number)] = team->hash;
    state->collectives[state->summary.collectives++ % STATE_COLLECTIVES] = *call;
}

static bool sends(const struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    return (kind == CALL_KIND_SEND || kind == CALL_KIND_SENDRECV) &&
           !call_has(call->call, CALL_PERSISTENT);
}

static uint32_t count_site(struct state *state, const struct state_call *call)
{
    uint32_t index = 1;
    while (index < STATE_COUNT(state, sites) &&
           (state->sites[index].site != call->site || state->sites[index].call != call->call))
        index++;
    if (index == STATE_COUNT(state, sites)) {
        need_room(STATE_COUNT(state, sites)++, STATE_SITES, "sites");
        state->sites[index] = (struct state_site){
            .site = call->site, .call = call->call, .low_tag = INT32_MAX, .high_tag = INT32_MIN
        };
    }
    struct state_site *site = &state->sites[index];
    site->calls++;
    site->bytes += call->bytes;
    if (sends(call)) {
        site->team = call->team;
        site->peer = call->peer;
        site->low_tag = call->tag < site->low_tag ? call->tag : site->low_tag;
        site->high_tag = call->tag > site->high_tag ? call->tag : site->high_tag;
    }
    return index;
}

static struct state_request_entry *free_request(struct state *state)
{
    uint32_t index = 0;
    while (index < STATE_COUNT(state, requests) &&
           state->requests[index].status != STATE_REQUEST_FREE)
        index++;
    need_room(index, STATE_REQUESTS, "requests");
    return &state->requests[index];
}

static void post_request(struct built_rank *built, const struct state_call *call)
{
    struct state *state = built->state;
    struct state_request_entry *request = free_request(state);
    STATE_COUNT(state, requests) += request == &state->requests[STATE_COUNT(state, requests)];
    bool persistent = call_has(call->call, CALL_PERSISTENT);
    *request = (struct state_request_entry){
        .call = *call,
        .order = ++built->requests_posted,
        .status = persistent ? STATE_REQUEST_UNSTARTED : STATE_REQUEST_ACTIVE,
    };
}

static bool needs_team(uint16_t call)
{
    enum call_kind kind = call_kind(call);
    return kind == CALL_KIND_SEND || kind == CALL_KIND_RECEIVE || kind == CALL_KIND_SENDRECV ||
           kind == CALL_KIND_PROBE || call_has(call, CALL_COLLECTIVE);
}

struct state_call *builder_enter(struct builder *builder, int rank, struct state_call call)
{
    struct built_rank *built = &builder->ranks.items[rank];
    struct state *state = built->state;
    struct state_thread *thread = current_thread(builder, state);
    if (!call.team && needs_team(call.call))
        call.team = state->teams[0].id;
    call.tick = call.flags & STATE_CALL_FRUITLESS ? state->watch.tick : state->watch.progress_tick;
    if (call_has(call.call, CALL_COLLECTIVE))
        number_collective(state, &call);
    if (sends(&call))
        tally(state, true, call.team, call.peer, call.tag);
    if (call_has(call.call, CALL_NONBLOCKING | CALL_PERSISTENT))
        post_request(built, &call);
    if (call.call == CALL_Finalize) {
        state->summary.stage = STATE_FINALIZING;
        state->summary.finalize_site = call.site;
    }

    thread->site = count_site(state, &call);
    thread->current = (uint32_t)(thread->entries++ % state_ring_length(builder->slot));
    move(state, thread, STATE_INSIDE);
    struct state_call *entry = &state->rings[state_ring_start(builder->slot) + thread->current];
    *entry = call;
    return entry;
}

static void tally_receive(struct state *state, const struct state_call *call)
{
    if (call_kind(call->call) == CALL_KIND_RECEIVE)
        tally(state, false, call->team, call->peer, call->tag);
    if (call_kind(call->call) == CALL_KIND_SENDRECV)
        tally(state, false, call->team, call->receive.peer, call->receive.tag);
}

void builder_leave(struct builder *builder, int rank)
{
    struct state *state = builder_state(builder, rank);
    struct state_thread *thread = current_thread(builder, state);
    const struct state_call *call =
        &state->rings[state_ring_start(builder->slot) + thread->current];
    if (!call_has(call->call, CALL_NONBLOCKING | CALL_PERSISTENT))
        tally_receive(state, call);
    move(state, thread, STATE_OUTSIDE);
}

struct state_request_entry *builder_call(struct builder *builder, int rank, struct state_call call)
{
    bool posts = call_has(call.call, CALL_NONBLOCKING | CALL_PERSISTENT);
    struct state_request_entry *request = posts ? free_request(builder_state(builder, rank)) : NULL;
    builder_enter(builder, rank, call);
    builder_leave(builder, rank);
    return request;
}

void builder_wait(struct builder *builder, int rank, struct state_call call,
                  struct state_request_entry *const *requests, size_t count)
{
    call.peer = PEER_NONE;
    call.count = (uint32_t)count;
    call.wait.set = ++builder->ranks.items[rank].sets;
    for (size_t i = 0; i < count; i++)
        requests[i]->set = call.wait.set;
    builder_enter(builder, rank, call);
}

void builder_complete(struct builder *builder, int rank, struct state_request_entry *request)
{
    tally_receive(builder_state(builder, rank), &request->call);
    bool persistent = call_has(request->call.call, CALL_PERSISTENT);
    request->status = persistent ? STATE_REQUEST_IDLE : STATE_REQUEST_FREE;
}

struct state_stack *builder_stack(struct builder *builder, int rank, const uint64_t *frames,
                                  size_t depth)
{
    struct state *state = builder_state(builder, rank);
    need_room(STATE_COUNT(state, stacks), STATE_STACKS, "stacks");
    struct state_stack *stack = &state->stacks[STATE_COUNT(state, stacks)++];
    *stack = (struct state_stack){
        .tid = current_thread(builder, state)->tid,
        .depth = (uint32_t)depth,
        .activity = STATE_ACTIVITY_RUNNING,
        .flags = builder->slot == 0 ? STATE_STACK_MAIN : 0,
        .looks = 1,
        .steady = (uint16_t)depth,
    };
    memcpy(stack->frames, frames, depth * sizeof *frames);
    return stack;
}
