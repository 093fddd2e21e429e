#include "load/read/reader.h"

#include "load/read/state_check.h"

struct reading {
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

static void read_head(struct reading *reading)
{
    struct state *state = reading->state;
    struct rank *rank = reading->rank;
    state_file_read(reading->file, SECTION_rings);
    check_head(&reading->check, state);
    struct pulse pulse = state_file_pulse(reading->file);
    if (pulse.progress != state->watch.progress) {
        state->watch.progress_tick = state->watch.tick;
        state->watch.flags &= ~(STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED);
    }
    rank->details->pulse = pulse;
    rank->life = state->end.how == STATE_END_NONE ? RANK_SILENT : RANK_ENDED;
    rank->stale = pulse.copy && !pulse.quiet;
    rank->unheard = pulse.copy && !state->header.copied_ms;
    rank->unseen_seconds = 1.5 * pulse.period_seconds;
    rank->summary = KEEP(reading, &state->summary, 1);
    rank->watch = KEEP(reading, &state->watch, 1);
    rank->end = KEEP(reading, &state->end, 1);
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

/* In a large job, each rank's own MPI_COMM_SELF would be a team to assemble, to no purpose. */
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

static void read_teams(struct reading *reading, bool all)
{
    struct state_team *teams = reading->state->teams;
    size_t read = state_file_read(reading->file, SECTION_teams);
    uint16_t slots[STATE_TEAMS];
    size_t count = 0;
    for (size_t slot = 0; slot < read; slot++) {
        if (check_team(&reading->check, &teams[slot]) &&
            (all || !is_unused_self(reading, &teams[slot]))) {
            slots[count] = (uint16_t)slot;
            teams[count++] = teams[slot];
        }
    }
    reading->rank->teams = KEEP(reading, teams, count);
    reading->rank->team_count = count;
    reading->rank->details->team_slots = KEEP(reading, slots, count);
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
    rank->requests = KEEP(reading, state->requests, rank->request_count);

    READ_TABLE(reading, peers, check_peer, rank->peer_count);
    array_sort(state->peers, rank->peer_count, sizeof *state->peers, compare_peers);
    rank->peers = KEEP(reading, state->peers, rank->peer_count);
}

static void read_other_tables(struct reading *reading)
{
    struct state *state = reading->state;
    struct rank *rank = reading->rank;
    READ_TABLE(reading, sites, check_site, rank->site_count);
    rank->sites = KEEP(reading, state->sites, rank->site_count);

    READ_TABLE(reading, epochs, check_epoch, rank->epoch_count);
    rank->epochs = KEEP(reading, state->epochs, rank->epoch_count);

    if (state->watch.flags & STATE_WATCH_LOOKED)
        READ_TABLE(reading, stacks, check_stack, rank->stack_count);
    rank->has_io = reading->file->sections[SECTION_files].count > 0;
}

bool rank_state_read(struct reader *reader, struct rank *rank, struct complaint *complaint)
{
    struct state_file *file = reader->file;
    struct reading reading = { file, .state = file->state, .arena = &reader->arena, .rank = rank };
    if (!state_file_open(file, &rank->details->input.state, rank->number))
        return complain(complaint, "%s", file->damage.text);
    if (!origin_is(&file->origin, rank->details->world, rank->number, complaint))
        return false;
    reader_set_origin(reader, rank, &file->origin);
    reading.check.world_size = file->origin.size;
    read_head(&reading);
    read_threads(&reading);
    read_messages(&reading);
    read_teams(&reading, reader->detailed);
    read_other_tables(&reading);
    if (reading.check.invalid)
        complain(complaint, "holds a torn or damaged %s", reading.check.invalid);
    return true;
}
