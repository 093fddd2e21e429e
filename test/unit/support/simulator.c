#include "support/simulator.h"

#include "support/random.h"

enum { OPERATIONS_MAX = 2 * SIM_RANKS_MAX * SIM_STEPS_MAX, SLOW_BYTES = 1 << 29 };

enum role { SENDING, RECEIVING, JOINING };

struct operation {
    enum role role;
    int rank, peer, tag;
    const struct state_call *call;
    uint64_t number; /* of a collective */
    bool eager;      /* it does not wait for those who only want its data */
    bool arrived, reaped;
    struct operation *match;
    struct state_request_entry *request;
};

struct process {
    int next;
    struct state_call *entry; /* of the call that it is in, or NULL */
    uint64_t collectives[2];
};

struct simulator {
    const struct sim_program *program;
    struct builder *builder;
    uint64_t seed;
    struct process processes[SIM_RANKS_MAX];
    struct operation operations[OPERATIONS_MAX]; /* in the order posted */
    size_t count;
};

struct simulator *simulator_create(const struct sim_program *program, uint64_t seed)
{
    struct simulator *sim = xcalloc(1, sizeof *sim);
    sim->program = program;
    sim->seed = seed;
    sim->builder = builder_create(program->size);
    for (int rank = 0; rank < program->size; rank++)
        builder_team(
            sim->builder, rank,
            (struct state_team){ .id = SIM_SECOND_COMM, .rank = rank, .size = program->size });
    return sim;
}

void simulator_destroy(struct simulator *sim)
{
    builder_destroy(sim->builder);
    free(sim);
}

static const struct state_call *next_call(const struct simulator *sim, int rank)
{
    return &sim->program->calls[rank][sim->processes[rank].next];
}

static bool fit(const struct operation *send, const struct operation *receive)
{
    return send->role == SENDING && receive->role == RECEIVING && send->peer == receive->rank &&
           send->call->team == receive->call->team &&
           (receive->peer == PEER_ANY || receive->peer == send->rank) &&
           (receive->tag == TAG_ANY || receive->tag == send->tag);
}

/* A new receive takes the oldest message of a random sender; a new message the oldest receive. */
static void find_match(struct simulator *sim, struct operation *new)
{
    int favourite = (int)random_below(&sim->seed, (size_t)sim->program->size);
    for (struct operation *old = sim->operations; old < new; old++) {
        if (old->match || !(fit(old, new) || fit(new, old)))
            continue;
        if (!new->match || (old->rank == favourite && new->match->rank != favourite))
            new->match = old;
    }
    if (new->match)
        new->match->match = new;
}

static void post(struct simulator *sim, int rank, enum role role, int peer, int tag,
                 struct state_request_entry *request)
{
    const struct state_call *call = next_call(sim, rank);
    struct operation *operation = &sim->operations[sim->count++];
    *operation = (struct operation){ role, rank, peer, tag, call, .request = request };
    operation->eager = random_below(&sim->seed, 2) && !call_has(call->call, CALL_SYNCHRONOUS);
    if (role == JOINING)
        operation->number = ++sim->processes[rank].collectives[call->team != BUILDER_WORLD];
    else
        find_match(sim, operation);
}

static bool has_joined(const struct simulator *sim, const struct operation *mine, int rank)
{
    for (const struct operation *other = sim->operations; other < sim->operations + sim->count;
         other++)
        if (other->role == JOINING && other->rank == rank && other->number == mine->number &&
            other->call->team == mine->call->team)
            return other->call->call == mine->call->call && other->peer == mine->peer;
    return false;
}

static bool is_complete(const struct simulator *sim, const struct operation *operation)
{
    if (operation->role != JOINING)
        return operation->arrived || (operation->role == SENDING && operation->eager);
    uint16_t call = operation->call->call;
    if (operation->eager && call_has(call, CALL_FROM_ROOT))
        return has_joined(sim, operation, operation->peer);
    if (operation->eager && call_has(call, CALL_TO_ROOT) && operation->rank != operation->peer)
        return true;
    for (int rank = 0; rank < sim->program->size; rank++)
        if (!has_joined(sim, operation, rank))
            return false;
    return true;
}

/* A Wait is for all the rank's requests. */
static bool is_awaited(const struct simulator *sim, const struct operation *operation, int rank)
{
    const struct state_call *call = next_call(sim, rank);
    return operation->rank == rank && !operation->reaped &&
           (call_kind(call->call) == CALL_KIND_WAIT ? operation->request != NULL
                                                    : operation->call == call);
}

static bool can_leave(const struct simulator *sim, int rank)
{
    size_t awaited = 0, complete = 0;
    for (size_t i = 0; i < sim->count; i++)
        if (is_awaited(sim, &sim->operations[i], rank)) {
            awaited++;
            complete += is_complete(sim, &sim->operations[i]);
        }
    uint16_t call = next_call(sim, rank)->call;
    return call != CALL_Finalize && (complete == awaited || (call == CALL_Waitany && complete > 0));
}

static void enter_wait(struct simulator *sim, int rank, struct state_call call)
{
    struct state_request_entry *requests[SIM_STEPS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < sim->count; i++)
        if (is_awaited(sim, &sim->operations[i], rank))
            requests[count++] = sim->operations[i].request;
    builder_wait(sim->builder, rank, call, requests, count);
}

static void enter(struct simulator *sim, int rank)
{
    struct process *process = &sim->processes[rank];
    struct state_call call = *next_call(sim, rank);
    call.site = builder_site(sim->builder, "main", "main.c", process->next + 1);
    enum call_kind kind = call_kind(call.call);
    struct state_request_entry *request = NULL;
    if (kind == CALL_KIND_WAIT) {
        enter_wait(sim, rank, call);
        process->entry = builder_state(sim->builder, rank)->rings;
    } else if (call_has(call.call, CALL_NONBLOCKING)) {
        request = builder_call(sim->builder, rank, call);
    } else {
        process->entry = builder_enter(sim->builder, rank, call);
    }

    if (kind == CALL_KIND_COLLECTIVE)
        post(sim, rank, JOINING, call.peer, 0, request);
    if (kind == CALL_KIND_RECEIVE)
        post(sim, rank, RECEIVING, call.peer, call.tag, request);
    if (kind == CALL_KIND_SENDRECV)
        post(sim, rank, RECEIVING, call.receive.peer, call.receive.tag, request);
    if (kind == CALL_KIND_SEND || kind == CALL_KIND_SENDRECV)
        post(sim, rank, SENDING, call.peer, call.tag, request);
    process->next += request != NULL;
}

static void leave(struct simulator *sim, int rank)
{
    struct process *process = &sim->processes[rank];
    for (struct operation *done = sim->operations; done < sim->operations + sim->count; done++) {
        if (!is_awaited(sim, done, rank) || !is_complete(sim, done))
            continue;
        done->reaped = true;
        if (call_kind(done->call->call) == CALL_KIND_RECEIVE) {
            struct state_call *record = done->request ? &done->request->call : process->entry;
            record->peer = done->match->rank;
            record->tag = done->match->tag;
        }
        if (done->request)
            builder_complete(sim->builder, rank, done->request);
        if (next_call(sim, rank)->call == CALL_Waitany)
            break;
    }
    builder_leave(sim->builder, rank);
    process->entry = NULL;
    process->next++;
}

static bool is_in_transit(const struct operation *send)
{
    return send->role == SENDING && send->match && !send->arrived;
}

/* A small message arrives as soon as both its ends are in MPI; a large one at any time. */
static bool is_prompt(const struct simulator *sim, const struct operation *send)
{
    return send->call->bytes < SLOW_BYTES || send->match->call->bytes < SLOW_BYTES
               ? sim->processes[send->rank].entry && sim->processes[send->peer].entry
               : false;
}

bool simulator_step(struct simulator *sim)
{
    size_t size = (size_t)sim->program->size;
    size_t choices[SIM_RANKS_MAX + OPERATIONS_MAX], count = 0;
    for (int rank = 0; rank < sim->program->size; rank++)
        if (!sim->processes[rank].entry || can_leave(sim, rank))
            choices[count++] = (size_t)rank;
    for (size_t i = 0; i < sim->count; i++)
        if (is_in_transit(&sim->operations[i]))
            choices[count++] = size + i;
    if (count == 0)
        return false;

    size_t choice = choices[random_below(&sim->seed, count)];
    if (choice < size)
        (sim->processes[choice].entry ? leave : enter)(sim, (int)choice);
    for (size_t i = 0; i < sim->count; i++) {
        struct operation *send = &sim->operations[i];
        if (is_in_transit(send) && (choice == size + i || is_prompt(sim, send)))
            send->arrived = send->match->arrived = true;
    }
    return true;
}

bool simulator_finished(const struct simulator *sim)
{
    for (int rank = 0; rank < sim->program->size; rank++)
        if (next_call(sim, rank)->call != CALL_Finalize || !sim->processes[rank].entry)
            return false;
    return true;
}

const struct job *simulator_job(struct simulator *sim)
{
    for (int rank = 0; rank < sim->program->size; rank++) {
        struct state_watch *watch = &builder_state(sim->builder, rank)->watch;
        watch->progress_tick = watch->tick - BUILDER_IDLE_SECONDS * 1000 / STATE_TICK_MS;
        watch->flags |= STATE_WATCH_QUIET | STATE_WATCH_STALLED;
        if (simulator_finished(sim))
            builder_finalize(sim->builder, rank);
        else if (sim->processes[rank].entry && can_leave(sim, rank))
            builder_busy(sim->builder, rank);
    }
    return builder_job(sim->builder);
}
