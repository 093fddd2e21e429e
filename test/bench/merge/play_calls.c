#include "generate.h"

#include "base/alloc.h"
#include "format/calls.h"
#include "format/names.h"
#include "record/tables/peers.h"
#include "record/tables/requests.h"
#include "record/tables/sites.h"
#include "record/tables/teams.h"

enum { ROW = 16, PLANE = 256, HALO_VALUES = 512, LAST_TAG = 9, WORLD_ID = 0x77 };

/* With these a rank has LAMMPS's 49 sites, 85 frames of paths, 79 signatures and full rings. */
enum { SETUP_SITES = 36, PATHS = 85, SIGNATURES = 79, STEPS = 8, REDUCTIONS = 28 };

static const int DISTANCES[] = { -1, 1, -ROW, ROW, -PLANE, PLANE };

static const struct player *self;
static struct team *world, *grid;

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
    recorder.state->paths[1 + thread->slot->site].address = site;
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
    call->path = (uint16_t)(1 + recorder_self->slot->site);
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

static int neighbour(int distance)
{
    return (self->rank + self->size + distance % self->size) % self->size;
}

static void exchange(int distance, uint64_t site)
{
    struct request *request = request_create();

    request->entry->call = *enter_message(CALL_Irecv, site, neighbour(-distance), 0);
    request_activate(request);
    leave();
    enter_message(CALL_Send, site + 1, neighbour(distance), 0);
    leave();
    enter(CALL_Wait, site + 2, 0)->count = 1;
    tally_add(&peers_find(neighbour(-distance))->received, world->id, 0);
    request_destroy(request);
    leave();
}

/* Paths through the generator's own lines, and a sample of each site's datatypes. */
static void fill_paths_and_signatures(void)
{
    struct state *state = self->state;
    uint64_t here = HERE;
    for (uint32_t i = 1; i < PATHS; i++)
        state->paths[i] = (struct state_path){ .address = here + i, .parent = i > 1 };
    STATE_COUNT(state, paths) = PATHS;
    for (uint32_t i = 0; i < SIGNATURES; i++)
        state->signatures[i] = (struct state_signature){
            .site = here + i % SETUP_SITES,
            .team = WORLD_ID,
            .before = i,
            .hash = state_message_hash(WORLD_ID, (int32_t)i),
            .peer = PEER_NONE,
            .call = CALL_Allreduce,
            .role = STATE_SENDS | STATE_RECEIVES,
            .elements = { type_code("MPI_DOUBLE") },
        };
    STATE_COUNT(state, signatures) = SIGNATURES;
}

static struct team *make_team(uint64_t id, uint32_t flags, int rank, int size)
{
    struct state_team facts = { .id = id, .kind = STATE_TEAM_COMM, .flags = flags };
    facts.rank = rank;
    facts.size = size;
    facts.made_by = flags ? CALL_Init : CALL_Cart_create;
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

    fill_paths_and_signatures();
    enter_collective(CALL_Cart_create, HERE, world);
    grid = make_team(team_mix(world->id, 1), 0, rank, self->size);
    leave();
    for (uint64_t i = 0; i < SETUP_SITES; i++) {
        enter_collective(CALL_Allreduce, HERE + i, i ? world : grid);
        leave();
    }
}

static void hang(void)
{
    if (self->shape == SHAPE_CYCLE)
        enter_message(CALL_Recv, HERE, neighbour(1), LAST_TAG);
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
        for (size_t i = 0; i < COUNT_OF(DISTANCES); i++)
            exchange(DISTANCES[i], HERE + 3 * (i % 2));
        for (uint64_t i = 0; i < REDUCTIONS; i++) {
            enter_collective(CALL_Allreduce, HERE + i % 3, world);
            leave();
        }
    }
    hang();
}
