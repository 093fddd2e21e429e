/* Puts communicators, files and windows together from what each member recorded. */
#include "model/job.h"

/* Members with no record cost memory too. This many are allowed beyond those that have one. */
enum { ABSENT_MEMBERS_MAX = 4 * JOB_RANKS_MAX };

static int side_of(const struct state_team *record)
{
    return (record->flags & STATE_TEAM_INTER) && (record->flags & STATE_TEAM_SIDE_B);
}

static int other_size(const struct state_team *record)
{
    return record->flags & STATE_TEAM_INTER ? record->remote_size : 0;
}

static struct job_team *add_team(struct job *job, const struct state_team *record)
{
    int side = side_of(record);
    struct job_team *team = ARENA_NEW(&job->arena, struct job_team);
    team->id = record->id;
    team->size[side] = record->size;
    team->size[!side] = other_size(record);
    for (int i = 0; i < 2; i++)
        team->members[i] = ARENA_ARRAY(&job->arena, struct job_member, (size_t)team->size[i]);
    ARRAY_PUSH(&job->teams, team);
    map_put(&job->teams_by_id, team->id, team);
    return team;
}

static void mark_damaged(struct job *job, const struct rank *rank)
{
    job->worlds.items[rank->world->index]->ranks[rank->number].damaged = true;
}

static void add_member(struct job *job, struct job_team *team, struct job_member member)
{
    const struct state_team *record = member.record;
    int side = side_of(record);
    bool fits = team->size[side] == record->size && team->size[!side] == other_size(record);
    struct job_member *seat = fits ? &team->members[side][record->rank] : NULL;
    if (!seat || seat->rank) {
        mark_damaged(job, member.rank);
        mark_damaged(job, seat ? seat->rank : team->first->rank);
        return;
    }
    *seat = member;
    if (!team->first)
        team->first = seat;
}

static bool add_rank(struct job *job, const struct rank *rank, int64_t *budget)
{
    bool whole = true;
    for (size_t i = 0; i < rank->team_count; i++) {
        const struct state_team *record = &rank->teams[i];
        struct job_team *team = map_get(&job->teams_by_id, record->id);
        int64_t members = (int64_t)record->size + other_size(record);
        if (!team && members > *budget) {
            mark_damaged(job, rank);
            whole = false;
            continue;
        }
        if (!team) {
            team = add_team(job, record);
            *budget -= members;
        }
        add_member(job, team, (struct job_member){ rank, record });
    }
    return whole;
}

static bool is_complete(const struct job_team *team)
{
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < team->size[side]; i++)
            if (!team->members[side][i].rank)
                return false;
    return true;
}

bool membership_assemble(struct job *job)
{
    int64_t budget = ABSENT_MEMBERS_MAX;
    JOB_FOR_EACH_RANK (rank, job)
        budget += (int64_t)rank->team_count;

    bool whole = true;
    JOB_FOR_EACH_RANK (rank, job)
        whole &= add_rank(job, rank, &budget);
    for (size_t i = 0; i < job->teams.count; i++)
        job->teams.items[i]->complete = is_complete(job->teams.items[i]);
    return whole;
}
