#include "model/job.h"

void job_destroy(struct job *job)
{
    if (!job)
        return;
    map_free(&job->source->path_ranks);
    job->source->destroy(job->source);
    free(job->ranks);
    ARRAY_FREE(&job->worlds);
    ARRAY_FREE(&job->teams);
    ARRAY_FREE(&job->problems);
    map_free(&job->teams_by_id);
    arena_free(&job->arena);
    free(job);
}

const struct job_team *job_find_team(const struct job *job, uint64_t id)
{
    return map_get(&job->teams_by_id, id);
}

const struct state_team *rank_find_team(const struct rank *rank, uint64_t id)
{
    for (size_t i = 0; i < rank->team_count; i++)
        if (rank->teams[i].id == id)
            return &rank->teams[i];
    return NULL;
}

bool rank_team_is_world(const struct rank *rank, uint64_t id)
{
    const struct state_team *record = rank_find_team(rank, id);
    return record && record->flags & STATE_TEAM_WORLD;
}

static int compare_to_peer(const void *peer, const void *entry)
{
    return COMPARE(*(const int *)peer, ((const struct state_peer *)entry)->peer);
}

const struct state_peer *rank_find_peer(const struct rank *rank, int peer)
{
    if (!rank->peer_count)
        return NULL;
    return bsearch(&peer, rank->peers, rank->peer_count, sizeof *rank->peers, compare_to_peer);
}

const struct rank *rank_peer(const struct rank *rank, uint64_t team, int32_t peer)
{
    if (peer > PEER_FOREIGN)
        return peer >= 0 && peer < rank->world->size ? &rank->world->ranks[peer] : NULL;

    const struct state_team *record = rank_find_team(rank, team);
    const struct job_team *whole = job_find_team(rank->world->job, team);
    if (!record || !whole)
        return NULL;
    int side = (record->flags & STATE_TEAM_INTER) && !(record->flags & STATE_TEAM_SIDE_B);
    int member = peer_foreign(peer);
    return member < whole->size[side] ? whole->members[side][member].rank : NULL;
}

double rank_idle_seconds(const struct rank *rank)
{
    return ticks_seconds(rank->watch->tick - rank->watch->progress_tick);
}

double rank_sure_idle_seconds(const struct rank *rank)
{
    return rank->moved || rank->stale ? 0 : rank_idle_seconds(rank);
}

const struct place *rank_place(const struct rank *rank, uint64_t address)
{
    struct job_source *source = rank->world->job->source;
    return address ? source->place(source, rank, address) : NULL;
}

const struct place *rank_user_place(const struct rank *rank, uint64_t address)
{
    return place_user_place(rank_place(rank, address));
}

const struct rank_history *rank_history(const struct rank *rank)
{
    struct job_source *source = rank->world->job->source;
    return source->history(source, rank);
}

size_t path_addresses(const struct state_path *paths, size_t path_count, uint16_t path,
                      uint64_t *addresses)
{
    size_t count = 0;
    for (; path && count < STATE_STACK_FRAMES; path = paths[path].parent) {
        if (path >= path_count || !paths[path].address)
            return 0;
        addresses[count++] = paths[path].address;
    }
    return count;
}

const struct stack *rank_path(const struct rank *rank, uint16_t path)
{
    if (!path)
        return NULL;
    struct job_source *source = rank->world->job->source;
    const struct rank_history *history = rank_history(rank);
    uint64_t addresses[STATE_STACK_FRAMES];
    size_t count = path_addresses(history->paths, history->path_count, path, addresses);
    return count ? source->stack(source, rank, addresses, count) : NULL;
}

static bool agrees(const struct stack **found, const struct stack *stack)
{
    *found = *found ? *found : stack;
    return place_source(stack_user_place(*found)) == place_source(stack_user_place(stack));
}

const struct stack *rank_path_to_site(const struct rank *rank, uint64_t site, uint64_t bytes)
{
    const struct rank_history *history = rank_history(rank);
    const struct call_list *ring = &history->threads[0];
    const struct stack *found = NULL;
    for (const struct state_call *call = ring->calls; call < ring->calls + ring->count; call++)
        if (call->site == site && call->bytes == bytes &&
            !agrees(&found, rank_path(rank, call->path)))
            return NULL;
    for (size_t i = found ? history->path_count : 1; i < history->path_count; i++)
        if (history->paths[i].address == site && !agrees(&found, rank_path(rank, (uint16_t)i)))
            return NULL;
    return stack_user_place(found) ? found : NULL;
}

struct site_list rank_sites(const struct rank *rank)
{
    struct job_source *source = rank->world->job->source;
    return source->sites(source, rank);
}

struct event_list rank_all_events(const struct rank *rank)
{
    struct job_source *source = rank->world->job->source;
    return source->events(source, rank);
}

bool rank_read_io(const struct rank *rank, struct state_io *io)
{
    struct job_source *source = rank->world->job->source;
    return rank->has_io && source->io(source, rank, io);
}

const struct rank_history *rank_history_if_few(const struct rank *rank, struct map *fetched)
{
    if (!map_get(fetched, rank->index + 1)) {
        if (fetched->count == JOB_HISTORIES_MAX)
            return NULL;
        map_put(fetched, rank->index + 1, (void *)rank);
    }
    return rank_history(rank);
}
