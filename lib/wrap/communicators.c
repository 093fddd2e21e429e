#include "wrap/communicators.h"

#include <stdio.h>
#include <string.h>

#include "format/fnv.h"
#include "system/keep_errno.h"
#include "wrap/errors.h"
#include "wrap/members.h"

/* Past this many steps of searching for members, some tens of milliseconds, teams are told apart
 * by a sample of the rest. */
enum { SEARCH_STEPS_MAX = 1 << 24, SAMPLES = 64, COUNTS_MAX = STATE_TEAMS };

static bool was_made(const struct frame *frame, const MPI_Comm *made)
{
    return frame->result == MPI_SUCCESS && *made != MPI_COMM_NULL;
}

struct team *comm_register(const struct frame *frame, MPI_Comm comm, struct state_team facts)
{
    KEEP_ERRNO;
    int inter = 0;

    facts.kind = STATE_TEAM_COMM;
    facts.flags &= ~(STATE_TEAM_LIKE_WORLD | STATE_TEAM_INTER);
    facts.remote_size = 0;
    mpi.Comm_rank(comm, &facts.rank);
    mpi.Comm_size(comm, &facts.size);
    mpi.Comm_test_inter(comm, &inter);
    if (inter) {
        facts.flags |= STATE_TEAM_INTER;
        mpi.Comm_remote_size(comm, &facts.remote_size);
    } else {
        facts.flags &= ~STATE_TEAM_SIDE_B;
    }

    struct team *team = team_make(frame, facts, NULL);

    team_bind(team, HANDLE_KEY(comm));
    return team;
}

void comms_start(const struct frame *frame, uint64_t parent_id)
{
    uint64_t self_id = team_mix(~team_world->id, ~(uint64_t)team_world->facts.rank);
    MPI_Comm parent = MPI_COMM_NULL;

    team_bind(team_world, HANDLE_KEY(MPI_COMM_WORLD));
    comm_register(frame, MPI_COMM_SELF,
                  (struct state_team){ .id = self_id, .flags = STATE_TEAM_SELF });
    mpi.Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL)
        return;
    comm_register(
        frame, parent,
        (struct state_team){ .id = parent_id ? parent_id : team_mix(team_world->id, UINT64_MAX),
                             .flags = STATE_TEAM_PARENT | STATE_TEAM_FOREIGN | STATE_TEAM_SIDE_B |
                                      (parent_id ? 0 : STATE_TEAM_UNJOINED) });
}

/* The handle from MPI_Comm_idup may not be used yet, so this asks MPI nothing. */
void comm_copied(struct frame *frame, const MPI_Comm *made)
{
    if (was_made(frame, made))
        team_bind(team_make_alike(frame, STATE_TEAM_COMM), HANDLE_KEY(*made));
}

/* The rank in `parent` of the first member of `comm`, on the side that `members_of` gives. */
static uint64_t first_member(MPI_Comm comm, MPI_Comm parent,
                             int (*members_of)(MPI_Comm, MPI_Group *))
{
    MPI_Group own, all;

    members_of(comm, &own);
    members_of(parent, &all);

    int first = members_translate(own, 0, all);

    mpi.Group_free(&own);
    mpi.Group_free(&all);
    return (uint64_t)first;
}

void comm_derived(struct frame *frame, MPI_Comm parent, const MPI_Comm *made)
{
    if (!was_made(frame, made) || frame->team == &team_unknown)
        return;

    KEEP_ERRNO;
    struct state_team facts = team_child_facts(frame->team);
    uint64_t firsts[2] = { 0, 0 };
    bool side = facts.flags & STATE_TEAM_SIDE_B;
    int inter = 0;

    mpi.Comm_test_inter(*made, &inter);
    firsts[side] = first_member(*made, parent, mpi.Comm_group);
    if (inter)
        firsts[!side] = first_member(*made, parent, mpi.Comm_remote_group);
    facts.id = team_mix(team_mix(facts.id, firsts[0]), firsts[1]);
    comm_register(frame, *made, facts);
}

void comm_merged(struct frame *frame, const MPI_Comm *made)
{
    if (was_made(frame, made) && frame->team != &team_unknown)
        comm_register(frame, *made, team_child_facts(frame->team));
}

struct survey {
    uint64_t hash;
    bool has_outsider;
    int first, step; /* the step is 0 unless it is the same between all members */
};

/* Of their ranks in the world, or in `foreign` unless that is 0. */
static struct survey survey_members(MPI_Group members, MPI_Group foreign)
{
    MPI_Group within = foreign ? foreign : members_of_world();
    int size = 0, searched = 1;

    mpi.Group_size(members, &size);
    mpi.Group_size(within, &searched);

    int first = members_translate(members, 0, within);
    int last = members_translate(members, size - 1, within);
    struct survey survey = { .hash = team_mix((uint64_t)size, (uint64_t)last),
                             .first = first,
                             .step = size > 1 ? (last - first) / (size - 1) : 1 };
    int64_t searches = 0;

    for (int64_t i = 0, step = 1; i < size; i += step) {
        int guess = members_guess((int)i, size, first, last);
        int rank = members_translate_near(members, (int)i, within, guess, &searches);

        searches += foreign != 0; /* which MPICH must search too */
        survey.has_outsider |= rank == MPI_UNDEFINED;
        survey.hash = team_mix(survey.hash, (uint64_t)rank);
        if (survey.has_outsider || step > 1 || rank != first + i * survey.step)
            survey.step = 0;
        if (step == 1 && searches * searched > SEARCH_STEPS_MAX) {
            recorder_gap(STATE_GAP_TEAMS);
            step += size / SAMPLES;
        }
    }
    return survey;
}

/* When the table is full every new key counts 0: the members still agree, but two of their
 * communicators may share an id. */
uint64_t count_occurrence(uint64_t key)
{
    static struct {
        uint64_t key;
        uint64_t count;
    } counts[COUNTS_MAX];

    for (size_t step = 0; step < COUNTS_MAX; step++) {
        size_t at = (key + step) % COUNTS_MAX;

        if (counts[at].key == key || counts[at].key == 0) {
            counts[at].key = key;
            return counts[at].count++;
        }
    }
    recorder_gap(STATE_GAP_TEAMS);
    return 0;
}

void comm_from_members(struct frame *frame, MPI_Comm comm, MPI_Group members, int tag)
{
    KEEP_ERRNO;
    struct team *parent = team_of(frame, HANDLE_KEY(comm));
    struct state_team facts = team_child_facts(parent);
    MPI_Group all = 0;

    frame->team = &team_unknown;
    facts.rank = MPI_UNDEFINED;
    if (parent != &team_unknown && members_are_plausible(members))
        mpi.Group_rank(members, &facts.rank);
    if (facts.rank != MPI_UNDEFINED) {
        if (facts.flags & STATE_TEAM_FOREIGN)
            mpi.Comm_group(comm, &all);

        uint64_t key = team_mix(parent->id + (uint64_t)tag, survey_members(members, all).hash);

        if (all)
            mpi.Group_free(&all);
        mpi.Group_size(members, &facts.size);
        facts.id = team_mix(key, count_occurrence(key));
        facts.flags &= ~STATE_TEAM_LIKE_WORLD;
        frame_collective(frame, team_make(frame, facts, NULL), 0);
    }
}

/* Two that are being made at once may differ in nothing else. A long tag keeps its end. */
static void name_by_tag(struct team *team, const char *tag)
{
    const size_t room = STATE_TEAM_NAME - sizeof "communicator \"...\"";
    size_t length = strlen(tag), cut = length > room + 3 ? length - room : 0;
    char name[STATE_TEAM_NAME];

    snprintf(name, sizeof name, "communicator \"%s%s\"", cut ? "..." : "", tag + cut);
    if (length > 0 && team != &team_unknown)
        team_set_name(team, name);
}

void comm_from_group(struct frame *frame, MPI_Group members, const char *tag)
{
    KEEP_ERRNO;
    struct state_team facts = { .kind = STATE_TEAM_COMM, .rank = MPI_UNDEFINED };

    frame->team = &team_unknown;
    if (tag && members_are_plausible(members))
        mpi.Group_rank(members, &facts.rank);
    if (facts.rank == MPI_UNDEFINED)
        return;

    struct survey survey = survey_members(members, 0);
    uint64_t key = team_mix(fnv_add(team_world->id + frame->id, tag, strlen(tag)), survey.hash);

    mpi.Group_size(members, &facts.size);
    facts.id = team_mix(key, count_occurrence(key));
    facts.first_member = survey.first;
    facts.member_step = survey.step;
    if (survey.has_outsider)
        facts.flags = STATE_TEAM_FOREIGN | STATE_TEAM_UNJOINED;
    else if (survey.step == 1 && facts.size == team_world->facts.size)
        facts.flags = STATE_TEAM_LIKE_WORLD;
    frame_collective(
        frame, team_make(frame, facts, facts.flags == STATE_TEAM_LIKE_WORLD ? team_world : NULL),
        0);
    name_by_tag(frame->team, tag);
}

void comm_groups_bridged(struct frame *frame, const MPI_Comm *made)
{
    comm_bridged(frame, made);
    team_drop(frame->team);
}

void comm_without_parent(struct frame *frame, const MPI_Comm *made)
{
    KEEP_ERRNO;

    if (was_made(frame, made)) {
        errors_watch_comm(*made);
        library_find_built_in_requests(*made);
    }
}

void comm_from_members_made(struct frame *frame, const MPI_Comm *made)
{
    if (was_made(frame, made))
        team_bind(frame->team, HANDLE_KEY(*made));
    else
        team_drop(frame->team);
}

static uint64_t hash_side(MPI_Comm comm, int (*members_of)(MPI_Comm, MPI_Group *), bool *foreign)
{
    MPI_Group members;

    members_of(comm, &members);

    struct survey survey = survey_members(members, 0);

    mpi.Group_free(&members);
    *foreign |= survey.has_outsider;
    return survey.hash;
}

void comm_bridged(struct frame *frame, const MPI_Comm *made)
{
    if (!was_made(frame, made))
        return;

    KEEP_ERRNO;
    bool foreign = frame->team->facts.flags & STATE_TEAM_FOREIGN;
    uint64_t local = hash_side(*made, mpi.Comm_group, &foreign);
    uint64_t remote = hash_side(*made, mpi.Comm_remote_group, &foreign);
    bool side = local > remote;
    uint64_t key = team_mix(team_world->id + (side ? remote : local), side ? local : remote);

    if (foreign)
        comm_connected(frame, made);
    else
        comm_register(frame, *made,
                      (struct state_team){ .id = team_mix(key, count_occurrence(key)),
                                           .parent = frame->team->id,
                                           .flags = side ? STATE_TEAM_SIDE_B : 0 });
}

void comm_connected(struct frame *frame, const MPI_Comm *made)
{
    if (!was_made(frame, made))
        return;
    if (frame->id == CALL_Comm_join) {
        frame->team = team_of(frame, HANDLE_KEY(MPI_COMM_SELF));
        frame->team->creations++;
    }

    struct state_team facts = team_child_facts(frame->team);

    facts.flags = STATE_TEAM_FOREIGN | STATE_TEAM_UNJOINED |
                  (frame->id == CALL_Comm_connect ? STATE_TEAM_SIDE_B : 0);
    comm_register(frame, *made, facts);
}

/* MPI_Comm_free takes no number: it waits for nobody, and programs call it in any order. */
void comm_release(struct frame *frame, const MPI_Comm *comm)
{
    frame->team = comm ? team_of(frame, HANDLE_KEY(*comm)) : &team_unknown;
    frame->call->team = frame->team->id;
    if (frame->traits & CALL_COLLECTIVE)
        frame_collective(frame, frame->team, 0);
}
