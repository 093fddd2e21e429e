#include "model/membership.h"

/* Members with no record cost memory too. This many are allowed beyond those that have one. */
enum { ABSENT_MEMBERS_MAX = 4 * JOB_RANKS_MAX };

static int side_of(const struct state_group *record)
{
    return (record->flags & STATE_GROUP_INTER) && (record->flags & STATE_GROUP_SIDE_B);
}

static int other_size(const struct state_group *record)
{
    return record->flags & STATE_GROUP_INTER ? record->remote_size : 0;
}

static struct job_group *add_group(struct job *job, const struct state_group *record)
{
    int side = side_of(record);
    struct job_group *group = ARENA_NEW(&job->arena, struct job_group);
    group->id = record->id;
    group->size[side] = record->size;
    group->size[!side] = other_size(record);
    for (int i = 0; i < 2; i++)
        group->members[i] = ARENA_ARRAY(&job->arena, struct job_member, (size_t)group->size[i]);
    ARRAY_PUSH(&job->groups, group);
    map_put(&job->groups_by_id, group->id, group);
    return group;
}

static void mark_damaged(struct job *job, const struct rank *rank)
{
    job->worlds.items[rank->world->index]->ranks[rank->number].damaged = true;
}

static void add_member(struct job *job, struct job_group *group, struct job_member member)
{
    const struct state_group *record = member.record;
    int side = side_of(record);
    bool fits = group->size[side] == record->size && group->size[!side] == other_size(record);
    struct job_member *seat = fits ? &group->members[side][record->rank] : NULL;
    if (!seat || seat->rank) {
        mark_damaged(job, member.rank);
        mark_damaged(job, seat ? seat->rank : group->first->rank);
        return;
    }
    *seat = member;
    if (!group->first)
        group->first = seat;
}

static bool add_rank(struct job *job, const struct rank *rank, int64_t *budget)
{
    bool whole = true;
    for (size_t i = 0; i < rank->group_count; i++) {
        const struct state_group *record = &rank->groups[i];
        struct job_group *group = map_get(&job->groups_by_id, record->id);
        int64_t members = (int64_t)record->size + other_size(record);
        if (!group && members > *budget) {
            mark_damaged(job, rank);
            whole = false;
            continue;
        }
        if (!group) {
            group = add_group(job, record);
            *budget -= members;
        }
        add_member(job, group, (struct job_member){ rank, record });
    }
    return whole;
}

static bool is_complete(const struct job_group *group)
{
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < group->size[side]; i++)
            if (!group->members[side][i].rank)
                return false;
    return true;
}

bool membership_assemble(struct job *job)
{
    int64_t budget = ABSENT_MEMBERS_MAX;
    JOB_FOR_EACH_RANK (rank, job)
        budget += (int64_t)rank->group_count;

    bool whole = true;
    JOB_FOR_EACH_RANK (rank, job)
        whole &= add_rank(job, rank, &budget);
    for (size_t i = 0; i < job->groups.count; i++)
        job->groups.items[i]->complete = is_complete(job->groups.items[i]);
    return whole;
}
