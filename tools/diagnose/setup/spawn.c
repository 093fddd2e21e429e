/* Spawns that failed or hang, and the ways in which R jobs get their workers wrong. */
#include "diagnose/deaths/death.h"
#include "diagnose/setup/startup.h"
#include "model/events.h"
#include "model/rank_facts.h"

static const struct state_call *open_spawn(const struct rank *rank)
{
    for (size_t i = 0; i < rank->thread_count; i++) {
        if (rank->threads[i].phase == STATE_INSIDE && call_spawns(rank->threads[i].call.call))
            return &rank->threads[i].call;
    }
    return NULL;
}

static const struct job_event *failed_spawn(const struct rank *rank)
{
    RANK_FOR_EACH_EVENT (spawn, rank, EVENT_spawn) {
        if (job_event_int(spawn, FIELD_result, 0) != 0)
            return spawn;
    }
    return NULL;
}

static void check_failures(const struct world *world, bool cut_short, struct findings *findings)
{
    struct rankset failed = { 0 };
    for (int number = 0; number < world->size; number++) {
        const struct rank *rank = &world->ranks[number];
        if (failed_spawn(rank) || (cut_short && open_spawn(rank)))
            rankset_add(&failed, number);
    }
    if (failed.count == 0)
        return;
    const struct rank *first = &world->ranks[rankset_first(&failed)];
    struct finding *finding = findings_add(findings, KIND_STARTUP, SEVERITY_ERROR, LAYER_SYSTEM);
    rankset_add_set(&finding->ranks, &failed);
    RANKSET_FOR_EACH (number, &failed) {
        const struct rank *rank = &world->ranks[number];
        finding_site(finding, number, "MPI_Comm_spawn",
                     failed_spawn(rank) ? event_place(failed_spawn(rank)) : death_place(rank));
    }
    finding->world = world->index;
    death_add_spawn_request(finding, first);
    if (failed_spawn(first))
        death_add_prior_error(finding, first);
    else
        finding_evidence(finding, "the job ended before the call returned");
    finding_rule(finding, "spawn-failed");
    finding_summary(finding, "MPI_Comm_spawn failed on %s", finding_who(finding));
    finding->certain = failed_spawn(first);
    if (!finding->certain)
        finding->layer = LAYER_UNKNOWN;
    startup_takes_blame(finding);
    rankset_free(&failed);
}

static bool all_have_entered(const struct job *job, const struct state_call *spawn)
{
    const struct job_team *team = job_find_team(job, spawn->team);
    if (!team || !team->complete)
        return false;
    for (int i = 0; i < team->size[0]; i++) {
        const struct state_call *theirs = open_spawn(team->members[0][i].rank);
        if (!theirs || theirs->team != spawn->team)
            return false;
    }
    return true;
}

/* While a member is missing from the call, it is a hang like any other. */
static void check_hung_spawn(const struct job *job, struct findings *findings)
{
    const struct rank *root = NULL;
    JOB_FOR_EACH_RANK (rank, job)
        if (!root && open_spawn(rank) && rank_event(rank, EVENT_spawning, NULL))
            root = rank;
    if (!root || !all_have_entered(job, open_spawn(root)))
        return;
    const struct job_event *spawning = rank_last_event(root, EVENT_spawning);
    struct finding *finding = findings_add(findings, KIND_STARTUP, SEVERITY_ERROR, LAYER_UNKNOWN);
    finding->world = root->world->index;
    finding->hang = true;
    rankset_add(&finding->ranks, root->number);
    finding_summary(finding, "MPI_Comm_spawn on %s waits for workers that have not come up",
                    finding_who(finding));
    death_add_spawn_request(finding, root);
    finding_site(finding, root->number, "MPI_Comm_spawn", event_place(spawning));
    finding_rule(finding, "workers-missing");
}

static bool is_alone_in(const struct rank *rank, uint64_t id)
{
    const struct state_team *team = rank_find_team(rank, id);
    return team && team->size == 1;
}

static bool spawns_alone(const struct rank *rank)
{
    const struct state_call *open = open_spawn(rank);
    if (open && is_alone_in(rank, open->team))
        return true;
    for (size_t i = 0; i < rank->team_count; i++) {
        const struct state_team *team = &rank->teams[i];
        if (call_spawns(team->made_by) && team->size == 1 && !(team->flags & STATE_TEAM_PARENT))
            return true;
    }
    /* Rmpi always spawns from MPI_COMM_SELF. */
    return rank_runs_r(rank) && rank_event(rank, EVENT_spawning, NULL);
}

/* A failed spawn may end the job before the slower masters have got as far. */
static void check_many_masters(const struct world *world, struct findings *findings)
{
    bool in_r = rank_runs_r(&world->ranks[0]);
    int masters = 0;
    for (int number = 0; number < world->size && (in_r || masters == number); number++)
        masters += spawns_alone(&world->ranks[number]);
    bool cut_short = in_r && masters > 0 && job_has_failed(findings) &&
                     !*rank_fact(&world->ranks[0], EVENT_r_session, FIELD_rmpi_profile);
    if (world->size < 2 || (masters < world->size && !cut_short))
        return;

    bool failed = job_has_failed(findings);
    bool spawn_failed = findings_find(findings, KIND_STARTUP);
    struct finding *finding =
        findings_add(findings, KIND_ENVIRONMENT, in_r || failed ? SEVERITY_WARNING : SEVERITY_NOTE,
                     LAYER_APPLICATION);
    rankset_add_range(&finding->ranks, 0, world->size - 1);
    finding_summary(finding,
                    "each of the %d launched ranks is a master that spawns its own workers",
                    world->size);
    if (masters < world->size)
        finding_evidence(finding, "%d of them had got as far when the job ended", masters);
    if (spawn_failed)
        finding_evidence(finding, "the masters take up slots that the workers need");
    finding_rule(finding, "many-masters");
}

static void check_snow_profile(const struct world *world, struct findings *findings)
{
    const struct rank *master = &world->ranks[0];
    const char *profile = rank_fact(master, EVENT_r_session, FIELD_rmpi_profile);
    if (world->size < 2 || !*profile || !rank_event(master, EVENT_r_package, NULL))
        return;
    struct finding *finding =
        findings_add(findings, KIND_ENVIRONMENT, SEVERITY_WARNING, LAYER_APPLICATION);
    rankset_add(&finding->ranks, 0);
    finding_summary(finding, "snow was started under Rmpi's own profile, which has taken the "
                             "workers");
    finding_evidence(finding, "%s turns the other ranks into Rmpi's workers, not snow's", profile);
    finding_evidence(finding,
                     "so getMPIcluster() finds no cluster, and makeCluster() says that one "
                     "exists");
    finding_rule(finding, "r-profile");
}

void spawn_check(const struct job *job, struct findings *findings)
{
    /* When a spawn fails, Open MPI's launcher may end the job before the call returns. */
    bool cut_short = job_has_ended(job) && !job_has_failed(findings);
    for (size_t i = 0; i < job->worlds.count; i++)
        check_failures(job->worlds.items[i], cut_short, findings);
    if (findings->stalled && !findings_count(findings, SEVERITY_ERROR))
        check_hung_spawn(job, findings);
    if (job->worlds.count > 0 && job->worlds.items[0]->size > 0) {
        check_many_masters(job->worlds.items[0], findings);
        check_snow_profile(job->worlds.items[0], findings);
    }
}
