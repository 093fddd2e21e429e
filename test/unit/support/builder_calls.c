/* Stands where the wrappers do: it hands each call to the real recorder, one for each rank. */
#include "support/builder_private.h"

#include "record/tables/growth.h"
#include "record/tables/peers.h"
#include "record/tables/requests.h"
#include "record/tables/sites.h"

#include <check.h>
#include <string.h>

/* Until `turn_from`, the recorder is this rank's. */
static struct built_rank *turn_to(struct builder *builder, int rank)
{
    recorder = builder->ranks.items[rank].recorder;
    return &builder->ranks.items[rank];
}

static void turn_from(struct built_rank *built)
{
    built->recorder = recorder;
    built->state->watch.progress = state_progress(built->state);
    recorder = (struct recorder){ 0 };
}

struct state_team *builder_team(struct builder *builder, int rank, struct state_team team)
{
    struct built_rank *built = turn_to(builder, rank);
    team.kind = team.kind ? team.kind : STATE_TEAM_COMM;
    struct team *made = team_create(&team);
    ARRAY_PUSH(&built->teams, made);
    turn_from(built);
    return made->record;
}

void builder_thread(struct builder *builder, uint32_t slot)
{
    builder->slot = slot;
}

static struct recorder_thread *current_thread(struct builder *builder, struct built_rank *built)
{
    while (built->threads.count <= builder->slot)
        ARRAY_PUSH(&built->threads, (struct recorder_thread){ 0 });
    struct recorder_thread *thread = &built->threads.items[builder->slot];
    if (!thread->slot) {
        recorder_take_slot(thread, builder->slot,
                           (uint32_t)built->state->header.pid + 100000 * builder->slot);
        built->state->watch.threads += builder->slot > 0;
        built->state->watch.program_threads += builder->slot > 0;
    }
    return thread;
}

static void enter_collective(struct built_rank *built, struct state_call *call)
{
    /* Tests name a root by its rank in the world. */
    struct state_call given = *call;
    given.tag = call_has(call->call, CALL_FROM_ROOT | CALL_TO_ROOT) ? call->peer : 0;
    for (size_t i = 0; i < built->teams.count; i++) {
        struct team *team = built->teams.items[i];
        if (team->id == call->team) {
            team_collective(team, call, is_inter(team) ? call->op : collective_shared(&given));
            return;
        }
    }
    ck_abort_msg("a collective on a team that the rank is not in");
}

static struct state_request_entry *post_request(const struct state_call *call)
{
    struct request *request = request_create();
    *request->entry = (struct state_request_entry){ .call = *call };
    request_activate(request);
    if (call_has(call->call, CALL_PERSISTENT))
        request->entry->status = STATE_REQUEST_UNSTARTED;
    return request->entry;
}

static bool needs_team(uint16_t call)
{
    enum call_kind kind = call_kind(call);
    return kind == CALL_KIND_SEND || kind == CALL_KIND_RECEIVE || kind == CALL_KIND_SENDRECV ||
           kind == CALL_KIND_PROBE || call_has(call, CALL_COLLECTIVE);
}

struct state_call *builder_enter(struct builder *builder, int rank, struct state_call call)
{
    struct built_rank *built = turn_to(builder, rank);
    struct state *state = built->state;
    struct recorder_thread *thread = current_thread(builder, built);
    enum call_kind kind = call_kind(call.call);
    if (!call.team && needs_team(call.call))
        call.team = state->teams[0].id;
    call.tick = call.flags & STATE_CALL_FRUITLESS ? state->watch.tick : state->watch.progress_tick;

    thread->slot->site = sites_search(call.site, call.call).entry;
    struct state_site *site = &state->sites[thread->slot->site];
    site->calls++;
    site->bytes += call.bytes;
    if (call_has(call.call, CALL_COLLECTIVE))
        enter_collective(built, &call);
    if (kind == CALL_KIND_SEND || kind == CALL_KIND_SENDRECV) {
        site_sent(site, call.team, call.peer, call.tag);
        if (!call_has(call.call, CALL_PERSISTENT))
            tally_add(&peers_find(call.peer)->sent, call.team, call.tag);
    }
    builder->posted =
        call_has(call.call, CALL_NONBLOCKING | CALL_PERSISTENT) ? post_request(&call) : NULL;
    if (call.call == CALL_Finalize) {
        state->summary.stage = STATE_FINALIZING;
        state->summary.finalize_site = call.site;
    }
    *recorder_push(thread) = call;
    recorder_progress(thread);
    recorder_rest(thread, STATE_INSIDE);
    turn_from(built);
    return thread->current;
}

static void tally_receive(const struct state_call *call)
{
    if (call_kind(call->call) == CALL_KIND_RECEIVE)
        tally_add(&peers_find(call->peer)->received, call->team, call->tag);
    if (call_kind(call->call) == CALL_KIND_SENDRECV)
        tally_add(&peers_find(call->receive.peer)->received, call->team, call->receive.tag);
}

void builder_leave(struct builder *builder, int rank)
{
    struct built_rank *built = turn_to(builder, rank);
    struct recorder_thread *thread = current_thread(builder, built);
    if (!call_has(thread->current->call, CALL_NONBLOCKING | CALL_PERSISTENT))
        tally_receive(thread->current);
    recorder_progress(thread);
    recorder_rest(thread, STATE_OUTSIDE);
    turn_from(built);
}

struct state_request_entry *builder_call(struct builder *builder, int rank, struct state_call call)
{
    builder_enter(builder, rank, call);
    builder_leave(builder, rank);
    return builder->posted;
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
    struct built_rank *built = turn_to(builder, rank);
    tally_receive(&request->call);
    if (call_has(request->call.call, CALL_PERSISTENT))
        request->status = STATE_REQUEST_IDLE;
    else
        request_destroy(&recorder.indexes->requests[request - built->state->requests]);
    turn_from(built);
}

struct state_stack *builder_stack(struct builder *builder, int rank, const uint64_t *frames,
                                  size_t depth)
{
    struct built_rank *built = turn_to(builder, rank);
    uint32_t tid = current_thread(builder, built)->tid, place = STATE_COUNT(built->state, stacks);
    struct state_stack *stack = &built->state->stacks[place];
    if (!table_grow(built->state, SECTION_stacks, place + 1))
        ck_abort_msg("the table of stacks is full");
    turn_from(built);
    *stack = (struct state_stack){
        .tid = tid,
        .depth = (uint32_t)depth,
        .activity = STATE_ACTIVITY_RUNNING,
        .flags = builder->slot == 0 ? STATE_STACK_MAIN : 0,
        .looks = 1,
        .steady = (uint16_t)depth,
    };
    memcpy(stack->frames, frames, depth * sizeof *frames);
    return stack;
}
