/* From MPI's handles to teams, and from a team's ranks to the world's. While editing. */
#ifndef MPIWHY_WRAP_TEAMS_H
#define MPIWHY_WRAP_TEAMS_H

#include "record/tables/peers.h"
#include "wrap/frame.h"

enum { PEER_CACHE_SIZE = 8192 };

struct known_peer {
    uint64_t key;
    struct state_peer *tallies;
    int32_t peer;
};

extern HIDDEN struct known_peer peer_cache[PEER_CACHE_SIZE];
/* Stands for any handle that is not on record. Its id is 0. */
extern HIDDEN struct team team_unknown;
extern HIDDEN struct team *team_world;

/* Makes the world, which every other id descends from. Only MPI_Init gives it a handle. */
void teams_start(uint64_t world_key, int rank, int size);
/* Before a session or MPI is finalized, gives back the group that we may hold of it. */
void teams_release_world(void);
/* For a process that starts MPI again: what the program had not freed is gone. */
void teams_forget_handles(void);

struct team *team_not_found(const struct frame *frame, uint64_t handle);

/* The communicator, file or window with this HANDLE_KEY; never NULL. */
static inline struct team *team_of(const struct frame *frame, uint64_t handle)
{
    struct team *team = handle_find(&teams_by_handle, handle);

    return RARELY(!team) ? team_not_found(frame, handle) : team;
}

/* Makes a team from `facts`, noting the call and the site. Its ranks are numbered as in `like`,
 * which may be NULL. Never NULL, but team_unknown past the limit. */
struct team *team_make(const struct frame *frame, struct state_team facts, const struct team *like);

/* Records the call as a collective on `comm` that makes something, and sets frame->team. */
void team_begin_making(struct frame *frame, MPI_Comm comm);
/* After that call, makes a team of the same members: a copy, a file or a window. */
struct team *team_make_alike(const struct frame *frame, enum state_team_kind kind);
/* The facts that such a team starts from. */
struct state_team team_child_facts(const struct team *parent);

void team_bind(struct team *team, uint64_t handle);
/* For team_drop. */
void team_end(struct team *team);
/* After a call that frees frame->team. */
void team_released(struct frame *frame);
/* After a local call that names a team. Not while editing. */
void team_named(int result, uint64_t handle, const char *name);
/* Visits the communicators that have no other local member, if any was made since the last time.
 * Not while editing. */
void teams_visit_new_of_one(void (*visit)(MPI_Comm comm));

/* A team lasts until it has been dropped once more than held. These need no lock. */
static inline void team_hold(struct team *team)
{
    if (recorder_is_shared())
        __atomic_fetch_add(&team->references, 1, __ATOMIC_RELAXED);
    else
        team->references++;
}

static inline void team_drop(struct team *team)
{
    if (team != &team_unknown &&
        RARELY((recorder_is_shared() ? __atomic_sub_fetch(&team->references, 1, __ATOMIC_ACQ_REL)
                                     : --team->references) == 0))
        team_end(team);
}

/* As team_hold, and ranks can still be translated after the program has freed the handle. */
void team_hold_members(struct team *team);

MPI_Group members_of_world(void);

void team_learn_peer(struct known_peer *known, struct team *team, int rank, bool tallied);

static inline uint64_t peer_key(const struct team *team, int rank, bool tallied)
{
    return (uint64_t)(team->numbering + !tallied) << 32 | (uint32_t)rank;
}

/* Where the peer is if it is known. */
static inline struct known_peer *peer_cached(const struct team *team, int rank, bool tallied)
{
    uint32_t spread = team->numbering + (tallied ? 0 : PEER_CACHE_SIZE / 2);

    return &peer_cache[((uint32_t)rank + spread) % PEER_CACHE_SIZE];
}

/* What `rank`, or a constant such as MPI_ANY_SOURCE, means in the team. `tallies` is set only if
 * asked for. Valid until the next call. */
static inline const struct known_peer *team_peer(struct team *team, int rank, bool tallied)
{
    struct known_peer *known = peer_cached(team, rank, tallied);

    if (RARELY(known->key != peer_key(team, rank, tallied)))
        team_learn_peer(known, team, rank, tallied);
    return known;
}

/* Records the call as the next collective of `team`. `shared` is as for team_collective. */
static inline void frame_collective(struct frame *frame, struct team *team, uint64_t shared)
{
    frame->team = team;
    if (RARELY(team == &team_unknown))
        return;
    if (RARELY(recorder.strict) && frame->kind == CALL_KIND_COLLECTIVE &&
        !(frame->traits & (CALL_NONBLOCKING | CALL_PERSISTENT)))
        frame->call->flags |= STATE_CALL_STRICT;
    /* The call's number is about to be added to the hash. */
    if (frame->kind == CALL_KIND_FILE)
        team->hash += (uint64_t)call_matches_as(frame->id) - frame->id;
    team_collective(team, frame->call, shared);
}

#endif
