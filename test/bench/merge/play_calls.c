#include "generate.h"

#include "format/calls.h"
#include "format/names.h"
#include "record/tables/peers.h"
#include "record/tables/requests.h"
#include "record/tables/sites.h"
#include "record/tables/teams.h"

enum { STEPS = 12, NEIGHBOURS = 4, ROW = 16, HALO_VALUES = 512, LAST_TAG = 9, WORLD_ID = 0x77 };

static const struct player *self;
static struct team *world, *row;

#define HERE player_here(self)

static struct state_call *enter(enum call_id id, uint64_t site, uint32_t count)
{
    struct recorder_thread *thread = recorder_self;
    recorder_edit(thread);
    thread->slot->site = sites_search(site, id).entry;
    struct state_call *call = recorder_push(thread);
    *call = (struct state_call){
        .site = site,
        .call = id,
        .peer = PEER_NONE,
        .tick = recorder_tick(),
        .count = count,
        .bytes = count * sizeof(double),
        .type = count ? type_code("MPI_DOUBLE") : TYPE_NONE,
    };
    struct state_site *profile = &recorder.state->sites[thread->slot->site];
    profile->calls++;
    profile->bytes += call->bytes;
    profile->samples++;
    recorder_progress(thread);
    recorder_rest(thread, STATE_INSIDE);
    return call;
}

static void leave(void)
{
    recorder_progress(recorder_self);
    recorder_rest(recorder_self, STATE_OUTSIDE);
}

static void enter_collective(enum call_id id, uint64_t site, struct team *team)
{
    struct state_call *call = enter(id, site, id != CALL_Barrier);
    call->op = id == CALL_Allreduce ? OP_FIRST_NAMED : OP_NONE;
    call->flags = call->bytes ? STATE_CALL_SAME_BYTES : 0;
    team_collective(team, call, call->bytes + call->op);
}

static struct state_call *enter_message(enum call_id id, uint64_t site, int peer, int tag)
{
    struct state_call *call = enter(id, site, HALO_VALUES);
    call->team = world->id;
    call->peer = peer;
    call->tag = tag;
    if (call_kind(id) == CALL_KIND_SEND) {
        tally_add(&peers_find(peer)->sent, world->id, tag);
        site_sent(&recorder.state->sites[recorder_self->slot->site], world->id, peer, tag);
    }
    return call;
}

static struct request *post(enum call_id id, uint64_t site, int distance, int tag)
{
    static uint64_t handle;
    int peer = (self->rank + self->size + distance % self->size) % self->size;
    struct request *request = request_create();

    request_bind(request, ++handle);
    request->entry->call = *enter_message(id, site, peer, tag);
    request_activate(request);
    leave();
    return request;
}

static void exchange_halos(int step)
{
    struct request *requests[2 * NEIGHBOURS];
    requests[0] = post(CALL_Irecv, HERE, -1, step);
    requests[1] = post(CALL_Irecv, HERE, 1, step);
    requests[2] = post(CALL_Irecv, HERE, -ROW, step);
    requests[3] = post(CALL_Irecv, HERE, ROW, step);
    requests[4] = post(CALL_Isend, HERE, 1, step);
    requests[5] = post(CALL_Isend, HERE, -1, step);
    requests[6] = post(CALL_Isend, HERE, ROW, step);
    requests[7] = post(CALL_Isend, HERE, -ROW, step);
    enter(CALL_Waitall, HERE, 0)->count = 2 * NEIGHBOURS;
    for (int i = 0; i < 2 * NEIGHBOURS; i++) {
        if (i < NEIGHBOURS)
            tally_add(&peers_find(requests[i]->entry->call.peer)->received, world->id, step);
        request_destroy(requests[i]);
    }
    leave();
}

static struct team *make_team(uint64_t id, uint32_t flags, int rank, int size)
{
    struct state_team facts = { .id = id, .kind = STATE_TEAM_COMM, .flags = flags };
    facts.rank = rank;
    facts.size = size;
    facts.made_by = flags ? CALL_Init : CALL_Comm_split;
    facts.site = recorder_self->current->site;
    return team_create(&facts);
}

static void start(void)
{
    int rank = self->rank;
    recorder_start(self->state);
    enter(CALL_Init, HERE, 0);
    self->state->summary.mpi_rank = rank;
    self->state->summary.mpi_size = self->size;
    self->state->summary.stage = STATE_RUNNING;
    world = make_team(WORLD_ID, STATE_TEAM_WORLD | STATE_TEAM_LIKE_WORLD, rank, self->size);
    make_team(team_mix(~world->id, (uint64_t)rank), STATE_TEAM_SELF, 0, 1);
    leave();

    int first = rank - rank % ROW;
    enter_collective(CALL_Comm_split, HERE, world);
    row = make_team(team_mix(world->id, (uint64_t)first), 0, rank - first,
                    self->size - first < ROW ? self->size - first : ROW);
    leave();
}

static void hang(void)
{
    if (self->shape == SHAPE_CYCLE)
        enter_message(CALL_Recv, HERE, (self->rank + 1) % self->size, LAST_TAG);
    else if (self->shape == SHAPE_WILDCARD)
        enter_message(CALL_Recv, HERE, PEER_ANY, LAST_TAG);
    else if (self->rank == self->size / 3)
        enter_collective(CALL_Barrier, HERE, world);
    else
        enter_collective(CALL_Allreduce, HERE, world);
}

void play_calls(const struct player *player)
{
    self = player;
    start();
    for (int step = 0; step < STEPS; step++) {
        self->state->watch.tick += 1000 / STATE_TICK_MS;
        exchange_halos(step);
        enter_collective(CALL_Allreduce, HERE, row);
        leave();
        enter_collective(CALL_Allreduce, HERE, world);
        leave();
    }
    hang();
}
