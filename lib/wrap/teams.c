#include "wrap/teams.h"

#include <errno.h>

#include "stack/stack.h"
#include "wrap/errors.h"
#include "wrap/members.h"
#include "wrap/sessions.h"

/* Numberings are even, which leaves peer_key a bit, and far apart, which spreads them over the
 * cache of peers. They come round again after 2^31 communicators. */
enum { NUMBERING_UNKNOWN = 2, NUMBERING_WORLD = 4, NUMBERING_STEP = 2 * 1237 };

struct known_peer peer_cache[PEER_CACHE_SIZE];
struct team team_unknown = { .record = &team_unknown.facts, .numbering = NUMBERING_UNKNOWN };
struct team *team_world = &team_unknown;

static uint32_t last_numbering = NUMBERING_WORLD;
static bool has_new_of_one;

static bool is_comm_of_one(const struct team *team)
{
    return team->facts.size == 1 && team->facts.kind == STATE_TEAM_COMM;
}

static int peer_count(const struct team *team)
{
    return team->facts.flags & STATE_TEAM_INTER ? team->facts.remote_size : team->facts.size;
}

static MPI_Group kept_members(const struct team *team)
{
    return (MPI_Group)(uintptr_t)team->members;
}

static void release_members(struct team *team)
{
    MPI_Group members = kept_members(team);

    team->members = 0;
    if (members)
        mpi.Group_free(&members);
}

void teams_start(uint64_t world_key, int rank, int size)
{
    struct state_team facts = { .id = team_mix(world_key, STATE_TEAM_WORLD),
                                .kind = STATE_TEAM_COMM,
                                .flags = STATE_TEAM_WORLD | STATE_TEAM_LIKE_WORLD,
                                .rank = rank,
                                .size = size };
    struct team *world = team_create(&facts);

    if (!world)
        return;
    world->numbering = NUMBERING_WORLD;
    team_world = world;
}

void teams_release_world(void)
{
    release_members(team_world);
}

void teams_forget_handles(void)
{
    for (size_t i = 0; i < 1 << HANDLE_BUCKET_BITS; i++) {
        for (struct team *team; (team = (struct team *)teams_by_handle.buckets[i]);) {
            handle_remove(&teams_by_handle, &team->link);
            team->members = 0;
            if (team != team_world)
                team_drop(team);
        }
    }
}

struct team *team_not_found(const struct frame *frame, uint64_t handle)
{
    bool is_null = handle == HANDLE_KEY(MPI_COMM_NULL) || handle == HANDLE_KEY(MPI_WIN_NULL) ||
                   handle == HANDLE_KEY(MPI_FILE_NULL);
    bool in_script = frame->site & STACK_SCRIPT_BIT;

    /* A call that we do not wrap may make calls of its own, on handles of its own. */
    if (!is_null && (in_script || !library_owns((const void *)(uintptr_t)frame->site)))
        recorder_gap(STATE_GAP_UNKNOWN_TEAM);
    return &team_unknown;
}

struct team *team_make(const struct frame *frame, struct state_team facts, const struct team *like)
{
    facts.site = frame->site;
    facts.path = frame->call->path;
    facts.made_by = frame->id;

    struct team *team = like == &team_unknown ? NULL : team_create(&facts);

    if (!team)
        return &team_unknown;
    if (!like) {
        do
            last_numbering += NUMBERING_STEP;
        while (last_numbering <= NUMBERING_WORLD);
    }
    team->numbering = like ? like->numbering : last_numbering;
    return team;
}

void team_begin_making(struct frame *frame, MPI_Comm comm)
{
    frame_collective(frame, team_of(frame, HANDLE_KEY(comm)), 0);
    frame->team->creations++;
}

struct state_team team_child_facts(const struct team *parent)
{
    return (struct state_team){
        .id = team_mix(parent->id, parent->creations),
        .parent = parent->id,
        .kind = STATE_TEAM_COMM,
        .flags = parent->facts.flags & ~(STATE_TEAM_WORLD | STATE_TEAM_SELF | STATE_TEAM_PARENT),
        .rank = parent->facts.rank,
        .size = parent->facts.size,
        .remote_size = parent->facts.remote_size,
    };
}

struct team *team_make_alike(const struct frame *frame, enum state_team_kind kind)
{
    struct state_team facts = team_child_facts(frame->team);

    facts.kind = kind;
    return team_make(frame, facts, frame->team);
}

void team_bind(struct team *team, uint64_t handle)
{
    if (team == &team_unknown)
        return;
    handle_add(&teams_by_handle, &team->link, handle);
    call_cache_forget_all();
    has_new_of_one |= is_comm_of_one(team);
}

void team_end(struct team *team)
{
    int saved_errno = errno;

    if (recorder_self)
        recorder_widen_edit(recorder_self);
    call_cache_forget_all();
    release_members(team);
    team_destroy(team);
    errno = saved_errno;
}

void team_released(struct frame *frame)
{
    if (frame->result != MPI_SUCCESS)
        return;
    handle_remove(&teams_by_handle, &frame->team->link);
    call_cache_forget_all();
    team_drop(frame->team);
}

void team_named(int result, uint64_t handle, const char *name)
{
    struct recorder_thread *thread = recorder_self;

    /* A name is not worth making a thread join, nor given by MPI to a handle of its own. */
    if (result != MPI_SUCCESS || !thread || thread->frame)
        return;

    struct frame_head head;

    frame_open(thread, &head);
    recorder_edit(thread);

    struct team *team = handle_find(&teams_by_handle, handle);

    if (team)
        team_set_name(team, name);
    frame_close(thread);
}

void teams_visit_new_of_one(void (*visit)(MPI_Comm comm))
{
    struct recorder_thread *thread = recorder_self;
    struct frame_head head;

    if (!thread || thread->frame)
        return;
    frame_open(thread, &head);
    recorder_edit(thread);
    for (size_t i = 0; has_new_of_one && i < 1 << HANDLE_BUCKET_BITS; i++)
        for (struct handle_link *link = teams_by_handle.buckets[i]; link; link = link->next)
            if (is_comm_of_one((struct team *)link))
                visit((MPI_Comm)(uintptr_t)link->handle);
    has_new_of_one = false;
    frame_close(thread);
}

static MPI_Group fetch_members(struct team *team)
{
    uintptr_t handle = (uintptr_t)team->link.handle;
    MPI_Group members = 0;

    if (team->members)
        return kept_members(team);
    if (team->facts.kind == STATE_TEAM_WINDOW)
        mpi.Win_get_group((MPI_Win)handle, &members);
    else if (team->facts.flags & STATE_TEAM_INTER)
        mpi.Comm_remote_group((MPI_Comm)handle, &members);
    else
        mpi.Comm_group((MPI_Comm)handle, &members);
    team->members = HANDLE_KEY(members);
    team->first_peer = members_translate(members, 0, members_of_world());
    team->last_peer = members_translate(members, peer_count(team) - 1, members_of_world());
    return members;
}

void team_hold_members(struct team *team)
{
    team_hold(team);
    if (team->numbering > NUMBERING_WORLD && !team->members) {
        int saved_errno = errno;

        fetch_members(team);
        errno = saved_errno;
    }
}

MPI_Group members_of_world(void)
{
    if (!team_world->members && team_world != &team_unknown)
        team_world->members = HANDLE_KEY(sessions_make_world_group());
    return kept_members(team_world);
}

/* One rank at a time, and only when it is used. */
static int32_t find_peer(struct team *team, int rank)
{
    bool inter = team->facts.flags & STATE_TEAM_INTER;
    int size = peer_count(team);

    if (rank == MPI_ANY_SOURCE)
        return PEER_ANY;
    if (rank == MPI_PROC_NULL)
        return PEER_NONE;
    if (rank == MPI_ROOT && inter)
        return PEER_ROOT;
    if (rank < 0 || rank >= size) {
        if (team != &team_unknown)
            errors_note_rank(rank, size);
        return PEER_UNKNOWN;
    }
    if (team->numbering == NUMBERING_WORLD)
        return rank;

    MPI_Group members = fetch_members(team);
    int guess = members_guess(rank, size, team->first_peer, team->last_peer);
    int peer = members_translate_near(members, rank, members_of_world(), guess, NULL);

    return peer == MPI_UNDEFINED ? peer_foreign(rank) : peer;
}

void team_learn_peer(struct known_peer *known, struct team *team, int rank, bool tallied)
{
    int saved_errno = errno;

    known->key = 0;
    keep_order();
    known->peer = find_peer(team, rank);
    known->tallies = tallied ? peers_find(known->peer) : NULL;
    keep_order();
    known->key = peer_key(team, rank, tallied);
    errno = saved_errno;
}
