/* Communicators, files and windows, each with its sequence of collectives. While editing. */
#ifndef MPIWHY_RECORD_TABLES_TEAMS_H
#define MPIWHY_RECORD_TABLES_TEAMS_H

#include "record/tables/handles.h"
#include "record/tables/recorder.h"

/* Freed teams that stay on record, since they may still explain a mismatch. */
enum { TEAMS_FREED_KEPT = 128 };

struct team {
    struct handle_link link;
    uint64_t id;
    uint64_t collectives;
    uint64_t hash;
    struct state_team *record;
    struct state_checkpoints *checkpoints;

    /* The wrappers' own: teams with equal `numbering` give the same rank to the same process. */
    uint32_t numbering;
    uint32_t references;
    uint64_t members;
    int32_t first_peer, last_peer; /* the world's ranks of the two ends, once `members` is set */
    uint64_t creations;
    struct state_team facts; /* as it was made */
};

extern HIDDEN struct handle_table teams_by_handle;

/* Returns NULL, and sets the overflow mark, past the limit. */
struct team *team_create(const struct state_team *facts);
/* Its record stays, marked as freed, until enough others have been freed. */
void team_destroy(struct team *team);
/* A name that is too long keeps its end. */
void team_set_name(struct team *team, const char *name);

static inline bool is_inter(const struct team *team)
{
    return team->facts.flags & STATE_TEAM_INTER;
}

/* What the members of an intracommunicator must agree on: operator, root and perhaps amount. */
static inline uint64_t collective_shared(const struct state_call *call)
{
    return call->op + ((uint64_t)(uint32_t)call->tag << 8) +
           (call->flags & STATE_CALL_SAME_BYTES ? call->bytes * UINT64_C(0xff51afd7ed558ccd) : 0);
}

/* Mixes two values into an id, or into a running hash. Never 0. */
static inline uint64_t team_mix(uint64_t hash, uint64_t value)
{
    uint64_t mixed = (hash * UINT64_C(0x9e3779b97f4a7c15) + value) * UINT64_C(0xd6e8feb86659fd93);

    mixed ^= mixed >> 32;
    return mixed + !mixed;
}

/* The fields have only just been stored, and a load that spans two of them would wait for both to
 * reach the cache. Volatile keeps the compiler from joining the loads. */
static inline void collective_copy(struct state_call *to, const volatile struct state_call *from)
{
    to->site = from->site;
    to->team = from->team;
    to->bytes = from->bytes;
    to->tick = from->tick;
    to->call = from->call;
    to->flags = from->flags;
    to->peer = from->peer;
    to->tag = from->tag;
    to->count = from->count;
    to->type = from->type;
    to->op = from->op;
    to->path = from->path;
    to->collective.number = from->collective.number;
    to->collective.hash = from->collective.hash;
}

static inline void path_count(const struct state_call *call)
{
    struct state_path *path = &recorder.state->paths[call->path];

    if (RARELY(path->team != (uint32_t)call->team)) {
        path->team = path->count ? 0 : (uint32_t)call->team;
        path->call = call->call;
    }
    path->count++;
    path->latest = (uint32_t)call->collective.number;
}

/* Numbers `call` as the team's next collective. `shared` stands for whatever all members must
 * agree on, apart from which call it is. */
static inline void team_number_collective(struct team *team, struct state_call *call,
                                          uint64_t shared)
{
    uint64_t number = ++team->collectives;
    struct state_team *record = team->record;

    team->hash = team_mix(team->hash + call->call, shared);
    call->team = team->id;
    call->collective.number = record->collectives = number;
    call->collective.hash = record->hash = (uint32_t)team->hash;
    if (record->last_site != call->site || record->last_call != call->call) {
        record->last_site = call->site;
        record->last_call = call->call;
    }
    record->last_path = call->path;
    path_count(call);
    if (RARELY((number & (number - 1)) == 0) && __builtin_ctzll(number) < STATE_CHECKPOINTS)
        team->checkpoints->hashes[__builtin_ctzll(number)] = (uint32_t)team->hash;
}

/* The next entry of the ring of collectives, for the caller to fill and then to publish. */
static inline struct state_call *collectives_push(void)
{
    return &recorder.state->collectives[recorder.collectives % STATE_COLLECTIVES];
}

static inline void collectives_publish(void)
{
    recorder.state->summary.collectives = ++recorder.collectives;
}

/* Numbers the call, and copies it to that ring. */
static inline void team_collective(struct team *team, struct state_call *call, uint64_t shared)
{
    team_number_collective(team, call, shared);
    collective_copy(collectives_push(), call);
    collectives_publish();
}

#endif
