#include "wrap/teams.h"

#include <errno.h>

#include "stack/stack.h"
#include "wrap/errors.h"
#include "wrap/members.h"

/* Numberings are even, which leaves peer_key a bit, and far apart, which spreads them over the
 * cache of peers. They come round again after 2^31 communicators. */
enum { NUMBERING_UNKNOWN = 2, NUMBERING_WORLD = 4, NUMBERING_STEP = 2 * 1237 };

struct known_peer peer_cache[PEER_CACHE_SIZE];
struct group group_unknown = { .record = &group_unknown.facts, .numbering = NUMBERING_UNKNOWN };
struct group *group_world = &group_unknown;

static uint32_t last_numbering = NUMBERING_WORLD;
static bool has_new_of_one;

static bool is_comm_of_one(const struct group *group)
{
    return group->facts.size == 1 && group->facts.kind == STATE_GROUP_COMM;
}

static int peer_count(const struct group *group)
{
    return group->facts.flags & STATE_GROUP_INTER ? group->facts.remote_size : group->facts.size;
}

static MPI_Group kept_members(const struct group *group)
{
    return (MPI_Group)(uintptr_t)group->members;
}

static void release_members(struct group *group)
{
    MPI_Group members = kept_members(group);

    group->members = 0;
    if (members)
        mpi.Group_free(&members);
}

void groups_start(uint64_t world_key)
{
    struct state_group facts = { .id = group_mix(world_key, STATE_GROUP_WORLD),
                                 .kind = STATE_GROUP_COMM,
                                 .flags = STATE_GROUP_WORLD | STATE_GROUP_LIKE_WORLD };

    mpi.Comm_rank(MPI_COMM_WORLD, &facts.rank);
    mpi.Comm_size(MPI_COMM_WORLD, &facts.size);

    struct group *world = group_create(&facts);

    if (!world)
        return;
    world->numbering = NUMBERING_WORLD;
    group_bind(world, HANDLE_KEY(MPI_COMM_WORLD));
    group_world = world;
}

void groups_stop(void)
{
    release_members(group_world);
}

struct group *group_not_found(const struct frame *frame, uint64_t handle)
{
    bool is_null = handle == HANDLE_KEY(MPI_COMM_NULL) || handle == HANDLE_KEY(MPI_WIN_NULL) ||
                   handle == HANDLE_KEY(MPI_FILE_NULL);
    bool in_script = frame->site & STACK_SCRIPT_BIT;

    /* A call that we do not wrap may make calls of its own, on handles of its own. */
    if (!is_null && (in_script || !library_owns((const void *)(uintptr_t)frame->site)))
        recorder_gap(STATE_GAP_UNKNOWN_GROUP);
    return &group_unknown;
}

struct group *group_make(const struct frame *frame, struct state_group facts,
                         const struct group *like)
{
    facts.site = frame->site;
    facts.made_by = frame->id;

    struct group *group = like == &group_unknown ? NULL : group_create(&facts);

    if (!group)
        return &group_unknown;
    if (!like) {
        do
            last_numbering += NUMBERING_STEP;
        while (last_numbering <= NUMBERING_WORLD);
    }
    group->numbering = like ? like->numbering : last_numbering;
    return group;
}

void group_begin_making(struct frame *frame, MPI_Comm comm)
{
    frame_collective(frame, group_of(frame, HANDLE_KEY(comm)), 0);
    frame->group->creations++;
}

struct state_group group_child_facts(const struct group *parent)
{
    return (struct state_group){
        .id = group_mix(parent->id, parent->creations),
        .parent = parent->id,
        .kind = STATE_GROUP_COMM,
        .flags = parent->facts.flags & ~(STATE_GROUP_WORLD | STATE_GROUP_SELF | STATE_GROUP_PARENT),
        .rank = parent->facts.rank,
        .size = parent->facts.size,
        .remote_size = parent->facts.remote_size,
    };
}

struct group *group_make_alike(const struct frame *frame, enum state_group_kind kind)
{
    struct state_group facts = group_child_facts(frame->group);

    facts.kind = kind;
    return group_make(frame, facts, frame->group);
}

void group_bind(struct group *group, uint64_t handle)
{
    if (group == &group_unknown)
        return;
    handle_add(&groups_by_handle, &group->link, handle);
    has_new_of_one |= is_comm_of_one(group);
}

void group_hold(struct group *group)
{
    group->references++;
}

void group_drop(struct group *group)
{
    if (group == &group_unknown || --group->references > 0)
        return;

    int saved_errno = errno;

    release_members(group);
    group_destroy(group);
    errno = saved_errno;
}

void group_released(struct frame *frame)
{
    if (frame->result != MPI_SUCCESS)
        return;
    handle_remove(&groups_by_handle, &frame->group->link);
    group_drop(frame->group);
}

void group_named(int result, uint64_t handle, const char *name)
{
    struct recorder_thread *thread = recorder_self;

    /* A name is not worth making a thread join, nor given by MPI to a handle of its own. */
    if (result != MPI_SUCCESS || !thread || thread->frame)
        return;

    struct frame_head head;

    frame_open(thread, &head);
    recorder_edit(thread);

    struct group *group = handle_find(&groups_by_handle, handle);

    if (group)
        group_set_name(group, name);
    frame_close(thread);
}

void groups_visit_new_of_one(void (*visit)(MPI_Comm comm))
{
    struct recorder_thread *thread = recorder_self;
    struct frame_head head;

    if (!thread || thread->frame)
        return;
    frame_open(thread, &head);
    recorder_edit(thread);
    for (size_t i = 0; has_new_of_one && i < 1 << HANDLE_BUCKET_BITS; i++)
        for (struct handle_link *link = groups_by_handle.buckets[i]; link; link = link->next)
            if (is_comm_of_one((struct group *)link))
                visit((MPI_Comm)(uintptr_t)link->handle);
    has_new_of_one = false;
    frame_close(thread);
}

static MPI_Group fetch_members(struct group *group)
{
    uintptr_t handle = (uintptr_t)group->link.handle;
    MPI_Group members = 0;

    if (group->members)
        return kept_members(group);
    if (group->facts.kind == STATE_GROUP_WINDOW)
        mpi.Win_get_group((MPI_Win)handle, &members);
    else if (group->facts.flags & STATE_GROUP_INTER)
        mpi.Comm_remote_group((MPI_Comm)handle, &members);
    else
        mpi.Comm_group((MPI_Comm)handle, &members);
    group->members = HANDLE_KEY(members);
    group->first_peer = members_translate(members, 0, members_of_world());
    group->last_peer = members_translate(members, peer_count(group) - 1, members_of_world());
    return members;
}

void group_hold_members(struct group *group)
{
    group_hold(group);
    if (group->numbering > NUMBERING_WORLD && !group->members) {
        int saved_errno = errno;

        fetch_members(group);
        errno = saved_errno;
    }
}

MPI_Group members_of_world(void)
{
    MPI_Group members = kept_members(group_world);

    if (!members && group_world != &group_unknown &&
        mpi.Comm_group(MPI_COMM_WORLD, &members) == MPI_SUCCESS)
        group_world->members = HANDLE_KEY(members);
    return members;
}

/* One rank at a time, and only when it is used. */
static int32_t find_peer(struct group *group, int rank)
{
    bool inter = group->facts.flags & STATE_GROUP_INTER;
    int size = peer_count(group);

    if (rank == MPI_ANY_SOURCE)
        return PEER_ANY;
    if (rank == MPI_PROC_NULL)
        return PEER_NONE;
    if (rank == MPI_ROOT && inter)
        return PEER_ROOT;
    if (rank < 0 || rank >= size) {
        if (group != &group_unknown)
            errors_note_rank(rank, size);
        return PEER_UNKNOWN;
    }
    if (group->numbering == NUMBERING_WORLD)
        return rank;

    MPI_Group members = fetch_members(group);
    int guess = members_guess(rank, size, group->first_peer, group->last_peer);
    int peer = members_translate_near(members, rank, members_of_world(), guess, NULL);

    return peer == MPI_UNDEFINED ? peer_foreign(rank) : peer;
}

void group_learn_peer(struct known_peer *known, struct group *group, int rank, bool tallied)
{
    int saved_errno = errno;

    known->key = 0;
    keep_order();
    known->peer = find_peer(group, rank);
    known->tallies = tallied ? peers_find(known->peer) : NULL;
    keep_order();
    known->key = peer_key(group, rank, tallied);
    errno = saved_errno;
}
