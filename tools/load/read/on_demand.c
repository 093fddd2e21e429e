#include "load/read/assemble.h"

#include "load/read/reader.h"
#include "load/read/state_check.h"

#include <string.h>

struct on_demand {
    struct job_source source;
    struct reader reader;
    struct state_file *file; /* the reader's */
    struct map renamed;
    const struct rank *sites_of;
    ARRAY(struct state_site) sites;
    struct state_call calls[STATE_COLLECTIVES];
};

_Static_assert((int)STATE_FIRST_RING <= (int)STATE_COLLECTIVES, "`calls` must hold any ring");

struct map *on_demand_renamed(struct job_source *source)
{
    return &((struct on_demand *)source)->renamed;
}

struct symbols *on_demand_symbols(struct job_source *source)
{
    return ((struct on_demand *)source)->reader.symbols;
}

/* The file may have been replaced or damaged since it was loaded. */
static bool reopen(struct on_demand *self, const struct rank *rank)
{
    return rank->life != RANK_NO_STATE &&
           state_file_open(self->file, rank->details->state, rank->number) &&
           origin_is(&self->file->origin, rank->world->key, rank->number, &self->file->damage);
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
                                  struct state_call *ring, size_t length, uint64_t entries,
                                  bool editing)
{
    size_t used = entries < length ? entries : length;
    struct state_check check = { .world_size = rank->world->size };
    struct call_list list = { .calls = self->calls };
    for (size_t back = used - (editing && used == length); back > 0; back--) {
        struct state_call *call = &ring[(entries - back) % length];
        call->team = bridges_id(&self->renamed, call->team);
        if (check_call(&check, call))
            self->calls[list.count++] = *call;
    }
    list.complete = list.count == entries;
    return list;
}

static struct call_list keep(struct on_demand *self, struct call_list list)
{
    list.calls = arena_copy(&self->reader.arena, list.calls, list.count, sizeof *list.calls);
    return list;
}

static const struct state_checkpoints *read_checkpoints(struct on_demand *self,
                                                        const struct rank *rank)
{
    struct state_checkpoints *checkpoints =
        ARENA_ARRAY(&self->reader.arena, struct state_checkpoints, rank->team_count);
    const struct state *state = self->file->state;
    size_t count = state_file_read(self->file, SECTION_checkpoints);
    size_t teams = state_file_read(self->file, SECTION_teams);
    struct map slots = { 0 };
    for (size_t slot = 0; slot < count && slot < teams; slot++)
        map_put_index(&slots, bridges_id(&self->renamed, state->teams[slot].id), slot);
    for (size_t i = 0, slot; i < rank->team_count; i++)
        if (map_get_index(&slots, rank->teams[i].id, &slot))
            checkpoints[i] = state->checkpoints[slot];
    map_free(&slots);
    return checkpoints;
}

static void read_signatures(struct on_demand *self, const struct rank *rank,
                            struct rank_history *history)
{
    struct state_check check = { .world_size = rank->world->size };
    size_t count = state_file_read(self->file, SECTION_signatures);
    struct state_signature *signatures =
        ARENA_ARRAY(&self->reader.arena, struct state_signature, count);
    for (size_t i = 0; i < count; i++) {
        struct state_signature *signature = &self->file->state->signatures[i];
        signature->team = bridges_id(&self->renamed, signature->team);
        if (check_signature(&check, signature))
            signatures[history->signature_count++] = *signature;
    }
    history->signatures = signatures;
}

static const struct rank_history *fetch_history(struct job_source *source, const struct rank *rank)
{
    static struct state_checkpoints no_checkpoints[STATE_TEAMS];
    static const struct rank_history empty = { .checkpoints = no_checkpoints };
    struct on_demand *self = (struct on_demand *)source;
    if (rank->details && rank->details->history)
        return rank->details->history;
    if (!reopen(self, rank))
        return &empty;

    struct rank_history *history = ARENA_NEW(&self->reader.arena, struct rank_history);
    struct state *state = self->file->state;
    size_t threads = STATE_COUNT(state, threads),
           rings = state_file_read(self->file, SECTION_rings);
    for (uint32_t slot = 0; slot < threads && state_ring_start(slot + 1) <= rings; slot++)
        history->threads[slot] =
            keep(self, read_ring(self, rank, &state->rings[state_ring_start(slot)],
                                 state_ring_length(slot), state->threads[slot].entries,
                                 is_editing(state, slot, slot + 1)));
    for (size_t slot = threads; slot < STATE_THREADS; slot++)
        history->threads[slot].complete = true;
    if (state_file_read(self->file, SECTION_collectives) == STATE_COLLECTIVES)
        history->collectives =
            keep(self, read_ring(self, rank, state->collectives, STATE_COLLECTIVES,
                                 state->summary.collectives, is_editing(state, 0, threads)));
    history->checkpoints = read_checkpoints(self, rank);
    history->path_count = state_file_read(self->file, SECTION_paths);
    history->paths =
        arena_copy(&self->reader.arena, state->paths, history->path_count, sizeof *state->paths);
    read_signatures(self, rank, history);
    memcpy(history->memory_samples, state->end.memory.samples, sizeof history->memory_samples);
    rank->details->history = history;
    return history;
}

static struct site_list fetch_sites(struct job_source *source, const struct rank *rank)
{
    struct on_demand *self = (struct on_demand *)source;
    if (rank != self->sites_of) {
        struct state_check check = { .world_size = rank->world->size };
        size_t count = reopen(self, rank) ? state_file_read(self->file, SECTION_sites) : 0;
        self->sites_of = rank;
        self->sites.count = 0;
        for (size_t i = 0; i < count; i++) {
            struct state_site *site = &self->file->state->sites[i];
            site->team = bridges_id(&self->renamed, site->team);
            if (check_site(&check, site))
                ARRAY_PUSH(&self->sites, *site);
        }
    }
    return (struct site_list){ self->sites.items, self->sites.count };
}

static struct event_list fetch_events(struct job_source *source, const struct rank *rank)
{
    struct on_demand *self = (struct on_demand *)source;
    if (rank->has_log && (rank->details->log || reopen(self, rank)))
        return rank_log_read_all(&self->reader, rank);
    return (struct event_list){ rank->events, rank->event_count };
}

static bool fetch_io(struct job_source *source, const struct rank *rank, struct state_io *io)
{
    struct on_demand *self = (struct on_demand *)source;
    struct state *state = self->file->state;
    if (!reopen(self, rank) || !state_file_read(self->file, SECTION_io))
        return false;
    *io = (struct state_io){ state->files, state->extents, 0, 0, state->io.files_dropped };
    for (size_t i = 0, count = state_file_read(self->file, SECTION_files); i < count; i++) {
        struct state_io_file *file = &state->files[i];
        file->id = bridges_id(&self->renamed, file->id);
        if (check_file(file))
            state->files[io->file_count++] = *file;
    }
    for (size_t i = 0, count = state_file_read(self->file, SECTION_extents); i < count; i++)
        if (check_extent(&state->extents[i]))
            state->extents[io->extent_count++] = state->extents[i];
    return true;
}

static const struct place *fetch_place(struct job_source *source, const struct rank *rank,
                                       uint64_t address)
{
    static const struct address_map nothing;
    return address_map_place(rank->details ? &rank->details->addresses : &nothing,
                             ((struct on_demand *)source)->reader.symbols, address);
}

static const struct stack *fetch_stack(struct job_source *source, const struct rank *rank,
                                       const uint64_t *addresses, size_t count)
{
    return reader_stack(&((struct on_demand *)source)->reader, rank, addresses, count);
}

static void destroy(struct job_source *source)
{
    struct on_demand *self = (struct on_demand *)source;
    struct arena fetched = { 0 };
    reader_finish(&self->reader, &fetched, &fetched);
    arena_free(&fetched);
    symbols_release(self->reader.symbols);
    map_free(&self->renamed);
    ARRAY_FREE(&self->sites);
    free(self);
}

struct job_source *on_demand_create(struct symbols *symbols)
{
    struct on_demand *self = xcalloc(1, sizeof *self);
    self->source = (struct job_source){
        .place = fetch_place,
        .history = fetch_history,
        .stack = fetch_stack,
        .sites = fetch_sites,
        .events = fetch_events,
        .io = fetch_io,
        .destroy = destroy,
    };
    reader_init(&self->reader, symbols);
    self->file = self->reader.file;
    return &self->source;
}
