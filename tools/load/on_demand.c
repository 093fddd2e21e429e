#include "load/on_demand.h"

#include "load/bridges.h"
#include "load/reader.h"
#include "load/state_check.h"

#include <string.h>

struct on_demand {
    struct job_source source;
    struct symbols *symbols;
    struct map renamed;
    struct arena arena;
    struct state *state;
    struct state_call calls[STATE_COLLECTIVES];
};

_Static_assert((int)STATE_FIRST_RING <= (int)STATE_COLLECTIVES, "`calls` must hold any ring");

static struct on_demand *from_source(struct job_source *source)
{
    return (struct on_demand *)source;
}

struct map *on_demand_renamed(struct job_source *source)
{
    return &from_source(source)->renamed;
}

/* The file may have been replaced or damaged since it was loaded. */
static bool reopen(struct on_demand *self, const struct rank *rank, struct state_file *file)
{
    struct complaint ignored = { "" };
    if (rank->life == RANK_NO_STATE ||
        !state_file_open(file, &rank->details->input.state, self->state, &ignored))
        return false;
    if (origin_is(&file->origin, rank->details->world, rank->number, &ignored))
        return true;
    state_file_close(file);
    return false;
}

static bool is_editing(const struct state *state, size_t first_slot, size_t end_slot)
{
    for (size_t slot = first_slot; slot < end_slot; slot++)
        if (state->threads[slot].phase == STATE_EDITING)
            return true;
    return false;
}

/* Unrolls a ring into `self->calls`. While its thread edits, the oldest entry may be torn. */
static struct call_list read_ring(struct on_demand *self, const struct rank *rank,
                                  struct state_file *file, struct state_call *ring, size_t length,
                                  uint64_t entries, bool editing)
{
    size_t used = entries < length ? entries : length;
    size_t read = STATE_FILE_READ(file, ring, used);
    struct state_check check = { .world_size = rank->world->size };
    struct call_list list = { .calls = self->calls };
    for (size_t back = read - (editing && read == length); back > 0; back--) {
        struct state_call *call = &ring[(entries - back) % length];
        call->group = bridges_id(&self->renamed, call->group);
        if (check_call(&check, call))
            self->calls[list.count++] = *call;
    }
    list.complete = list.count == entries;
    return list;
}

static struct call_list keep(struct on_demand *self, struct call_list list)
{
    list.calls = arena_copy(&self->arena, list.calls, list.count, sizeof *list.calls);
    return list;
}

static void read_checkpoints(struct on_demand *self, const struct rank *rank,
                             struct state_file *file, struct state_checkpoints *checkpoints)
{
    if (!rank->group_count)
        return;
    const uint8_t *slots = rank->details->group_slots;
    STATE_FILE_READ(file, self->state->checkpoints, slots[rank->group_count - 1] + 1U);
    for (size_t i = 0; i < rank->group_count; i++)
        checkpoints[i] = self->state->checkpoints[slots[i]];
}

static const struct rank_history *fetch_history(struct job_source *source, const struct rank *rank)
{
    static const struct state_checkpoints no_checkpoints[STATE_GROUPS];
    static const struct rank_history empty = { .checkpoints = no_checkpoints };
    struct on_demand *self = from_source(source);
    struct state_file file;
    if (rank->details && rank->details->history)
        return rank->details->history;
    if (!reopen(self, rank, &file))
        return &empty;

    struct rank_history *history = ARENA_NEW(&self->arena, struct rank_history);
    struct state *state = self->state;
    for (uint32_t slot = 0; slot < STATE_THREADS; slot++)
        history->threads[slot] =
            keep(self, read_ring(self, rank, &file, &state->rings[state_ring_start(slot)],
                                 state_ring_length(slot), state->threads[slot].entries,
                                 is_editing(state, slot, slot + 1)));
    history->collectives =
        keep(self, read_ring(self, rank, &file, state->collectives, STATE_COLLECTIVES,
                             state->summary.collectives, is_editing(state, 0, STATE_THREADS)));
    struct state_checkpoints *checkpoints =
        ARENA_ARRAY(&self->arena, struct state_checkpoints, rank->group_count);
    read_checkpoints(self, rank, &file, checkpoints);
    history->checkpoints = checkpoints;
    state_file_close(&file);
    rank->details->history = history;
    return history;
}

static bool fetch_io(struct job_source *source, const struct rank *rank, struct state_io *io)
{
    struct on_demand *self = from_source(source);
    struct state_file file;
    if (!reopen(self, rank, &file))
        return false;
    struct state_io *record = &self->state->io;
    STATE_FILE_READ(&file, &record->used_bytes, 1);
    size_t used = record->used_bytes < sizeof *io ? record->used_bytes : sizeof *io;
    used = state_file_read(&file, record, used, 1);
    state_file_close(&file);

    memset(io, 0, sizeof *io);
    memcpy(io, record, used);
    check_io(io);
    for (size_t i = 0; i < STATE_IO_FILES; i++)
        io->files[i].id = bridges_id(&self->renamed, io->files[i].id);
    return used > 0;
}

static const struct place *fetch_place(struct job_source *source, const struct rank *rank,
                                       uint64_t address)
{
    static const struct address_map nothing;
    return address_map_place(rank->details ? &rank->details->addresses : &nothing,
                             from_source(source)->symbols, address);
}

static void destroy(struct job_source *source)
{
    struct on_demand *self = from_source(source);
    symbols_release(self->symbols);
    map_free(&self->renamed);
    arena_free(&self->arena);
    free(self->state);
    free(self);
}

struct job_source *on_demand_create(struct symbols *symbols)
{
    struct on_demand *self = xcalloc(1, sizeof *self);
    self->source = (struct job_source){
        .place = fetch_place,
        .history = fetch_history,
        .io = fetch_io,
        .destroy = destroy,
    };
    self->symbols = symbols;
    self->state = state_scratch_create();
    return &self->source;
}
