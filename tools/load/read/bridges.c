/* The two ends of a spawn or a connection cannot always agree on an id for their communicator.
 * This gives both ends the same one, but only where a single pairing fits the records. */
#include "load/read/assemble.h"

/* Pairing is quadratic, and jobs with more connections than this have no single pairing anyway. */
enum { ENDS_MAX = 1024 };

/* One side of an intercommunicator, as one of its members recorded it. */
struct end {
    const struct rank *rank;
    const struct state_team *record;
};

struct bridges {
    ARRAY(struct end) askers;    /* spawned, or connected */
    ARRAY(struct end) answerers; /* spawned them, or accepted */
    struct map *renamed;         /* to the record whose id is kept */
    struct map joined;           /* the kept ids */
};

uint64_t bridges_id(const struct map *renamed, uint64_t id)
{
    const struct state_team *kept = map_get(renamed, id);
    return kept ? kept->id : id;
}

static void collect_ends(struct bridges *bridges, const struct rank *rank, struct map *seen)
{
    for (size_t i = 0; i < rank->team_count; i++) {
        const struct state_team *record = &rank->teams[i];
        bool unjoined = record->flags & STATE_TEAM_UNJOINED;
        bool asks = unjoined &&
                    ((record->flags & STATE_TEAM_PARENT) || record->made_by == CALL_Comm_connect);
        bool answers = call_spawns(record->made_by) || record->made_by == CALL_Comm_accept;
        if ((!asks && !answers) || map_get(seen, record->id) || seen->count >= ENDS_MAX)
            continue;
        map_put(seen, record->id, (void *)record);
        if (asks)
            ARRAY_PUSH(&bridges->askers, (struct end){ rank, record });
        else
            ARRAY_PUSH(&bridges->answerers, (struct end){ rank, record });
    }
}

static bool fit(struct end asker, struct end answerer)
{
    if (asker.record->size != answerer.record->remote_size ||
        asker.record->remote_size != answerer.record->size)
        return false;
    if (asker.record->flags & STATE_TEAM_PARENT)
        return call_spawns(answerer.record->made_by) &&
               asker.rank->world->parent == answerer.rank->world;
    return answerer.record->made_by == CALL_Comm_accept;
}

static const struct end *only_partner(const struct bridges *bridges, struct end asker)
{
    const struct end *partner = NULL;
    for (size_t i = 0; i < bridges->answerers.count; i++) {
        if (!fit(asker, bridges->answerers.items[i]))
            continue;
        if (partner)
            return NULL;
        partner = &bridges->answerers.items[i];
    }
    size_t suitors = 0;
    for (size_t i = 0; partner && i < bridges->askers.count; i++)
        suitors += fit(bridges->askers.items[i], *partner);
    return suitors == 1 ? partner : NULL;
}

static int member_count(const struct state_team *record)
{
    return record->size + record->remote_size;
}

/* The next team that the rank made from `end` with all of its members: a duplicate, a merge, a
 * file or a window. Both sides make those in the same order. */
static const struct state_team *next_offspring(struct end end, const struct state_team *after)
{
    for (const struct state_team *record = after + 1;
         record < end.rank->teams + end.rank->team_count; record++)
        if (record->parent == end.record->id && member_count(record) == member_count(end.record))
            return record;
    return NULL;
}

static void join(struct bridges *bridges, struct end asker, struct end answerer)
{
    bool in_order =
        !asker.rank->summary->teams_forgotten && !answerer.rank->summary->teams_forgotten;
    ARRAY(const struct state_team *) pairs = { 0 };
    ARRAY_PUSH(&pairs, asker.record);
    ARRAY_PUSH(&pairs, answerer.record);
    while (pairs.count) {
        const struct state_team *kept = answerer.record = pairs.items[--pairs.count];
        const struct state_team *lost = asker.record = pairs.items[--pairs.count];
        if (map_get(bridges->renamed, lost->id) || map_get(bridges->renamed, kept->id) ||
            map_get(&bridges->joined, lost->id))
            continue;
        map_put(bridges->renamed, lost->id, (void *)kept);
        map_put(&bridges->joined, kept->id, (void *)kept);
        while (in_order && (lost = next_offspring(asker, lost)) &&
               (kept = next_offspring(answerer, kept)) && lost->made_by == kept->made_by) {
            ARRAY_PUSH(&pairs, lost);
            ARRAY_PUSH(&pairs, kept);
        }
    }
    ARRAY_FREE(&pairs);
}

/* The records are the loader's own, and constant only to those who use the model. */
static void rename_id(const struct map *renamed, const uint64_t *id)
{
    *(uint64_t *)id = bridges_id(renamed, *id);
}

static void rename_in_rank(const struct bridges *bridges, const struct rank *rank)
{
    const struct map *renamed = bridges->renamed;
    for (size_t i = 0; i < rank->team_count; i++) {
        struct state_team *record = (struct state_team *)&rank->teams[i];
        rename_id(renamed, &record->id);
        rename_id(renamed, &record->parent);
        if (map_get(&bridges->joined, record->id))
            record->flags &= ~STATE_TEAM_UNJOINED;
    }
    for (size_t i = 0; i < rank->thread_count; i++) {
        rename_id(renamed, &rank->threads[i].call.team);
        for (size_t poll = 0; poll < rank->threads[i].poll_count; poll++)
            rename_id(renamed, &rank->threads[i].polls[poll].team);
    }
    for (size_t i = 0; i < rank->request_count; i++)
        rename_id(renamed, &rank->requests[i].call.team);
    for (size_t i = 0; i < rank->epoch_count; i++)
        rename_id(renamed, &rank->epochs[i].window);
}

static void find_ends(struct bridges *bridges, const struct job *job)
{
    struct map seen = { 0 };
    for (size_t w = 0; w < job->worlds.count; w++)
        if (job->worlds.items[w]->parent_comm) /* joined from the start */
            map_put(&seen, job->worlds.items[w]->parent_comm, &seen);
    JOB_FOR_EACH_RANK (rank, job)
        collect_ends(bridges, rank, &seen);
    if (seen.count >= ENDS_MAX)
        bridges->askers.count = 0;
    map_free(&seen);
}

void bridges_join(struct job *job, struct map *renamed)
{
    struct bridges bridges = { .renamed = renamed };
    find_ends(&bridges, job);
    for (size_t i = 0; i < bridges.askers.count; i++) {
        struct end asker = bridges.askers.items[i];
        const struct end *partner = only_partner(&bridges, asker);
        if (partner)
            join(&bridges, asker, *partner);
        if (partner && call_spawns(partner->record->made_by))
            job->worlds.items[asker.rank->world->index]->parent_comm = partner->record->id;
    }
    if (renamed->count)
        JOB_FOR_EACH_RANK (rank, job)
            rename_in_rank(&bridges, rank);
    ARRAY_FREE(&bridges.askers);
    ARRAY_FREE(&bridges.answerers);
    map_free(&bridges.joined);
}
