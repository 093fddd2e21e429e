#include "load/read/reader.h"

#include "load/read/deferred.h"
#include "load/read/state_check.h"

#include <string.h>

struct reading {
    struct reader *reader;
    struct state_file *file;
    struct state_check check;
    struct state *state;
    struct arena *arena;
    struct rank *rank;
};

/* Reads a table, and packs the entries that pass at its start. */
#define READ_TABLE(reading, table, passes, kept)                                                   \
    do {                                                                                           \
        size_t read = state_file_read((reading)->file, SECTION_##table);                           \
        for (size_t i = (kept) = 0; i < read; i++)                                                 \
            if (passes(&(reading)->check, &(reading)->state->table[i]))                            \
                (reading)->state->table[(kept)++] = (reading)->state->table[i];                    \
    } while (0)

#define KEEP(reading, table, count) arena_copy((reading)->arena, table, count, sizeof *(table))

/* Leaves out the end of a record, from `used` bytes into its last member. A member added after that
 * one makes every rank keep it all. */
#define KEEP_START(reading, record, last, used)                                                    \
    arena_copy((reading)->arena, record, 1,                                                        \
               (char *)(&(record)->last + 1) == (char *)((record) + 1)                             \
                   ? offsetof(__typeof__(*(record)), last) + (used)                                \
                   : sizeof *(record))

/* Only a thread that polls needs more of its ring than the current call. */
static void read_current_calls(struct state_file *file)
{
    struct state *state = file->state;
    size_t threads = STATE_COUNT(state, threads);
    bool suffice = state_file_read(file, SECTION_current_calls) == threads;
    for (uint32_t slot = 0; suffice && slot < threads; slot++) {
        uint32_t current = state->threads[slot].current % state_ring_length(slot);
        state->rings[state_ring_start(slot) + current] = state->current_calls[slot];
        suffice = !(state->current_calls[slot].flags & STATE_CALL_FRUITLESS);
    }
    if (suffice)
        STATE_COUNT(state, rings) = file->sections[SECTION_rings].count;
    else
        state_file_read(file, SECTION_rings);
}

static void read_head(struct reading *reading)
{
    struct state *state = reading->state;
    struct rank *rank = reading->rank;
    read_current_calls(reading->file);
    check_head(&reading->check, state);
    struct pulse pulse = state_file_pulse(reading->file);
    if (pulse.progress != state->watch.progress) {
        state->watch.progress_tick = state->watch.tick;
        state->watch.flags &= ~(STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED);
    }
    rank->details->notes->pulse = pulse;
    rank->life = state->end.how == STATE_END_NONE ? RANK_SILENT : RANK_ENDED;
    rank->stale = pulse.copy && !pulse.quiet;
    rank->unheard = pulse.copy && !state->header.copied_ms;
    rank->unseen_seconds = 1.5F * (float)pulse.period_seconds;
    state->summary.mpi_rank = 0;
    rank->summary = reader_share(reading->reader, &state->summary, sizeof state->summary);
    rank->watch = KEEP_START(reading, &state->watch, phase, strlen(state->watch.phase) + 1);
    rank->end = KEEP_START(reading, &state->end, memory.samples, 0);
}

static void read_polls(struct reading *reading, struct rank_thread *thread)
{
    const struct state_thread *record = &reading->state->threads[thread->slot];
    struct state_call *ring = &reading->state->rings[state_ring_start(thread->slot)];
    size_t length = state_ring_length(thread->slot);

    struct state_call polls[STATE_FIRST_RING];
    size_t count = 0;
    for (uint64_t back = 1; back <= length && back <= record->entries; back++) {
        size_t at = (record->entries - back) % length;
        if (!(ring[at].flags & STATE_CALL_FRUITLESS) || !check_call(&reading->check, &ring[at]))
            break;
        if (state_is_polling(reading->state, thread->slot, &ring[at]))
            polls[STATE_FIRST_RING - ++count] = ring[at];
    }
    thread->polls = KEEP(reading, polls + STATE_FIRST_RING - count, count);
    thread->poll_count = count;
}

static void read_threads(struct reading *reading)
{
    struct rank_thread threads[STATE_THREADS];
    size_t count = 0;
    for (uint32_t slot = 0; slot < STATE_COUNT(reading->state, threads); slot++) {
        const struct state_thread *record = &reading->state->threads[slot];
        if (!record->tid)
            continue;
        struct state_call *call = &reading->state->rings[state_ring_start(slot) + record->current];
        bool known = check_call(&reading->check, call);
        struct rank_thread *thread = &threads[count++];
        *thread = (struct rank_thread){
            .slot = slot,
            .tid = record->tid,
            .phase = known || record->phase != STATE_INSIDE ? record->phase : STATE_EDITING,
            .status = state_thread_status(reading->state, slot),
            .progress = record->progress,
            .call = *call,
        };
        if (call->flags & STATE_CALL_FRUITLESS)
            read_polls(reading, thread);
    }
    reading->rank->threads = KEEP(reading, threads, count);
    reading->rank->thread_count = count;
}

/* Each rank's own MPI_COMM_SELF would be a team to assemble, to no purpose. */
static bool is_unused_self(const struct reading *reading, const struct state_team *team)
{
    const struct rank *rank = reading->rank;
    if (!(team->flags & STATE_TEAM_SELF) || team->collectives)
        return false;
    for (size_t i = 0; i < rank->thread_count; i++)
        if (rank->threads[i].call.team == team->id || rank->threads[i].poll_count)
            return false;
    for (size_t i = 0; i < rank->request_count; i++)
        if (rank->requests[i].call.team == team->id)
            return false;
    return !rank_find_peer(rank, rank->number);
}

static void read_teams(struct reading *reading)
{
    struct state_team *teams = reading->state->teams;
    size_t read = state_file_read(reading->file, SECTION_teams);
    uint32_t count = 0;
    for (size_t slot = 0; slot < read; slot++)
        if (check_team(&reading->check, &teams[slot]) && !is_unused_self(reading, &teams[slot]))
            teams[count++] = teams[slot];
    reading->rank->teams = KEEP(reading, teams, count);
    reading->rank->team_count = count;
}

static int compare_requests(const void *a, const void *b)
{
    const struct state_request_entry *first = a;
    const struct state_request_entry *second = b;
    return COMPARE(first->order, second->order);
}

static int compare_peers(const void *a, const void *b)
{
    return COMPARE(((const struct state_peer *)a)->peer, ((const struct state_peer *)b)->peer);
}

static void read_messages(struct reading *reading)
{
    struct state *state = reading->state;
    struct rank *rank = reading->rank;
    READ_TABLE(reading, requests, check_request, rank->request_count);
    array_sort(state->requests, rank->request_count, sizeof *state->requests, compare_requests);
    deferred_mark_awaited(reading->file, rank->request_count);
    rank->requests = KEEP(reading, state->requests, rank->request_count);

    READ_TABLE(reading, peers, check_peer, rank->peer_count);
    array_sort(state->peers, rank->peer_count, sizeof *state->peers, compare_peers);
    rank->peers = KEEP(reading, state->peers, rank->peer_count);
}

static void read_other_tables(struct reading *reading)
{
    struct state *state = reading->state;
    struct rank *rank = reading->rank;
    if (!state_file_read(reading->file, SECTION_totals)) {
        size_t sites;
        READ_TABLE(reading, sites, check_site, sites);
        state->totals[0] = state_sum_sites(state->sites, sites);
    }
    rank->calls = state->totals[0].calls;
    rank->bytes = state->totals[0].bytes;

    READ_TABLE(reading, epochs, check_epoch, rank->epoch_count);
    rank->epochs = KEEP(reading, state->epochs, rank->epoch_count);

    if (state->watch.flags & STATE_WATCH_LOOKED)
        READ_TABLE(reading, stacks, check_stack, rank->stack_count);
    rank->has_io = reading->file->sections[SECTION_files].count > 0;
}

bool rank_state_read(struct reader *reader, struct rank *rank, struct complaint *complaint)
{
    struct state_file *file = reader->file;
    struct reading reading = { reader, file, .state = file->state, .arena = &reader->arena,
                               .rank = rank };
    if (!state_file_open(file, rank->details->state, rank->number))
        return complain(complaint, "%s", file->damage.text);
    if (!origin_is(&file->origin, rank->details->notes->world, rank->number, complaint))
        return false;
    reader_set_origin(reader, rank, &file->origin);
    reading.check.world_size = file->origin.size;
    read_head(&reading);
    read_messages(&reading);
    read_threads(&reading);
    read_teams(&reading);
    read_other_tables(&reading);
    if (reading.check.invalid)
        complain(complaint, "holds a torn or damaged %s", reading.check.invalid);
    return true;
}
