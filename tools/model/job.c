#include "model/job.h"

#include "model/job_source.h"

#include <string.h>

void job_destroy(struct job *job)
{
    if (!job)
        return;
    job->source->destroy(job->source);
    free(job->worlds.items[0]->ranks); /* all worlds' are in one array */
    ARRAY_FREE(&job->worlds);
    ARRAY_FREE(&job->groups);
    ARRAY_FREE(&job->problems);
    map_free(&job->groups_by_id);
    arena_free(&job->arena);
    free(job);
}

const char *job_event_text(const struct job_event *event, const char *key)
{
    for (size_t i = 0; i < event->field_count; i++)
        if (event->fields[i].key[0] == key[0] && strcmp(event->fields[i].key, key) == 0)
            return event->fields[i].value;
    return NULL;
}

static const struct event_line *field_as_line(const struct job_event *event, const char *key,
                                              struct event_line *line)
{
    line->fields[0] = (struct event_field){ key, job_event_text(event, key) };
    line->field_count = 1;
    return line;
}

int64_t job_event_int(const struct job_event *event, const char *key, int64_t fallback)
{
    struct event_line line;
    return event_get_int(field_as_line(event, key, &line), key, fallback);
}

uint64_t job_event_hex(const struct job_event *event, const char *key, uint64_t fallback)
{
    struct event_line line;
    return event_get_hex(field_as_line(event, key, &line), key, fallback);
}

static const struct job_event *find_event(const struct job_event *events, size_t first,
                                          size_t count, const char *kind)
{
    for (size_t i = first; i < count; i++)
        if (events[i].kind[0] == kind[0] && strcmp(events[i].kind, kind) == 0)
            return &events[i];
    return NULL;
}

const struct job_event *rank_event(const struct rank *rank, const char *kind,
                                   const struct job_event *after)
{
    size_t at = ((uintptr_t)after - (uintptr_t)rank->events) / sizeof *after;
    if (after && at < rank->event_count)
        return find_event(rank->events, at + 1, rank->event_count, kind);
    size_t first = after ? (size_t)(after - rank->facts) + 1 : 0;
    const struct job_event *fact = find_event(rank->facts, first, rank->fact_count, kind);
    return fact ? fact : find_event(rank->events, 0, rank->event_count, kind);
}

const struct job_group *job_find_group(const struct job *job, uint64_t id)
{
    return map_get(&job->groups_by_id, id);
}

const struct state_group *rank_find_group(const struct rank *rank, uint64_t id)
{
    for (size_t i = 0; i < rank->group_count; i++)
        if (rank->groups[i].id == id)
            return &rank->groups[i];
    return NULL;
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

const struct rank *rank_peer(const struct rank *rank, uint64_t group, int32_t peer)
{
    if (peer > PEER_FOREIGN)
        return peer >= 0 && peer < rank->world->size ? &rank->world->ranks[peer] : NULL;

    const struct state_group *record = rank_find_group(rank, group);
    const struct job_group *whole = job_find_group(rank->world->job, group);
    if (!record || !whole)
        return NULL;
    int side = (record->flags & STATE_GROUP_INTER) && !(record->flags & STATE_GROUP_SIDE_B);
    int member = peer_foreign(peer);
    return member < whole->size[side] ? whole->members[side][member].rank : NULL;
}

double rank_idle_seconds(const struct rank *rank)
{
    return (rank->watch->tick - rank->watch->progress_tick) * (STATE_TICK_MS / 1000.0);
}

const struct place *rank_place(const struct rank *rank, uint64_t address)
{
    struct job_source *source = rank->world->job->source;
    return address ? source->place(source, rank, address) : NULL;
}

const struct rank_history *rank_history(const struct rank *rank)
{
    struct job_source *source = rank->world->job->source;
    return source->history(source, rank);
}

bool rank_read_collective(const struct rank *rank, uint64_t group, uint64_t number,
                          struct state_call *call)
{
    struct job_source *source = rank->world->job->source;
    struct call_list list = source->collectives(source, rank);
    for (size_t i = list.count; i-- > 0;) {
        if (list.calls[i].group == group && list.calls[i].collective.number == number) {
            *call = list.calls[i];
            return true;
        }
    }
    return false;
}

bool rank_read_io(const struct rank *rank, struct state_io *io)
{
    struct job_source *source = rank->world->job->source;
    return rank->has_io && source->io(source, rank, io);
}
