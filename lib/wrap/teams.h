/* From MPI's handles to groups, and from a group's ranks to the world's. While editing. */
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
extern HIDDEN struct group group_unknown;
extern HIDDEN struct group *group_world;

/* Makes MPI_COMM_WORLD, which every other id descends from. */
void groups_start(uint64_t world_key);
/* Before MPI is finalized, gives back the MPI_Group handles that we hold. */
void groups_stop(void);

struct group *group_not_found(const struct frame *frame, uint64_t handle);

/* The communicator, file or window with this HANDLE_KEY; never NULL. */
static inline struct group *group_of(const struct frame *frame, uint64_t handle)
{
    struct group *group = handle_find(&groups_by_handle, handle);

    return RARELY(!group) ? group_not_found(frame, handle) : group;
}

/* Makes a group from `facts`, noting the call and the site. Its ranks are numbered as in `like`,
 * which may be NULL. Never NULL, but group_unknown past the limit. */
struct group *group_make(const struct frame *frame, struct state_group facts,
                         const struct group *like);

/* Records the call as a collective on `comm` that makes something, and sets frame->group. */
void group_begin_making(struct frame *frame, MPI_Comm comm);
/* After that call, makes a group of the same members: a copy, a file or a window. */
struct group *group_make_alike(const struct frame *frame, enum state_group_kind kind);
/* The facts that such a group starts from. */
struct state_group group_child_facts(const struct group *parent);

void group_bind(struct group *group, uint64_t handle);
/* A group lasts until it has been dropped once more than held. */
void group_hold(struct group *group);
void group_drop(struct group *group);
/* After a call that frees frame->group. */
void group_released(struct frame *frame);
/* After a local call that names a group. Not while editing. */
void group_named(int result, uint64_t handle, const char *name);
/* Visits the communicators that have no other local member, if any was made since the last time.
 * Not while editing. */
void groups_visit_new_of_one(void (*visit)(MPI_Comm comm));

/* As group_hold, and ranks can still be translated after the program has freed the handle. */
void group_hold_members(struct group *group);

MPI_Group members_of_world(void);

void group_learn_peer(struct known_peer *known, struct group *group, int rank, bool tallied);

static inline uint64_t peer_key(const struct group *group, int rank, bool tallied)
{
    return (uint64_t)(group->numbering + !tallied) << 32 | (uint32_t)rank;
}

/* Where the peer is if it is known. */
static inline struct known_peer *peer_cached(const struct group *group, int rank, bool tallied)
{
    uint32_t spread = group->numbering + (tallied ? 0 : PEER_CACHE_SIZE / 2);

    return &peer_cache[((uint32_t)rank + spread) % PEER_CACHE_SIZE];
}

/* What `rank`, or a constant such as MPI_ANY_SOURCE, means in the group. `tallies` is set only if
 * asked for. Valid until the next call. */
static inline const struct known_peer *group_peer(struct group *group, int rank, bool tallied)
{
    struct known_peer *known = peer_cached(group, rank, tallied);

    if (RARELY(known->key != peer_key(group, rank, tallied)))
        group_learn_peer(known, group, rank, tallied);
    return known;
}

/* Records the call as the next collective of `group`. `shared` is as for group_collective. */
static inline void frame_collective(struct frame *frame, struct group *group, uint64_t shared)
{
    frame->group = group;
    if (RARELY(group == &group_unknown))
        return;
    if (RARELY(recorder.strict) && frame->kind == CALL_KIND_COLLECTIVE &&
        !(frame->traits & (CALL_NONBLOCKING | CALL_PERSISTENT)))
        frame->call->flags |= STATE_CALL_STRICT;
    /* The call's number is about to be added to the hash. */
    if (frame->kind == CALL_KIND_FILE)
        group->hash += (uint64_t)call_matches_as(frame->id) - frame->id;
    group_collective(group, frame->call, shared);
}

#endif
