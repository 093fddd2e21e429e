#include "diagnose/setup/startup.h"

#include "base/human.h"
#include "base/map.h"
#include "diagnose/deaths/death.h"
#include "diagnose/network/hosts.h"
#include "diagnose/network/network.h"
#include "model/events.h"
#include "model/rank_facts.h"

enum { STACKS_SHOWN = 3 };

bool job_has_failed(const struct findings *findings)
{
    return findings->stalled || findings_count(findings, SEVERITY_ERROR) > 0;
}

void startup_takes_blame(struct finding *cause)
{
    const struct findings *findings = cause->owner;
    cause->severity = SEVERITY_ERROR;
    for (size_t i = 0; i < findings->list.count; i++) {
        struct finding *other = findings->list.items[i];
        other->follows |=
            other != cause && other->severity == SEVERITY_ERROR && other->kind != KIND_ENVIRONMENT;
    }
}

struct arrivals {
    struct rankset inside;
    struct rankset missing;
    bool any_through;
    bool any_stale; /* it may have got through since its host's last copy */
    bool any_complaint;
    bool any_stalled;
    double longest_wait;
};

static void count_arrivals(const struct world *world, struct arrivals *arrivals)
{
    for (int number = 0; number < world->size; number++) {
        const struct rank *rank = &world->ranks[number];
        if (rank_is_starting(rank)) {
            rankset_add(&arrivals->inside, number);
            arrivals->any_stale |= rank->stale;
            arrivals->any_complaint |= rank_event(rank, EVENT_mpi_wrote, NULL) != NULL;
            arrivals->any_stalled |= (rank->watch->flags & STATE_WATCH_STALLED) != 0;
            if (rank_idle_seconds(rank) > arrivals->longest_wait)
                arrivals->longest_wait = rank_idle_seconds(rank);
        } else if (rank->life == RANK_NO_STATE && !rank->has_log) {
            rankset_add(&arrivals->missing, number);
        } else {
            arrivals->any_through |= rank->life != RANK_NO_STATE;
        }
    }
}

/* The innermost frame of MPI's that has a name says which step of the start-up it is. */
static const char *step_of(const struct rank *rank)
{
    const struct stack *stack = rank->stack_count ? rank->stacks[0].stack : NULL;
    for (size_t i = 0; stack && i < stack->depth; i++) {
        if (stack->frames[i]->owner == OWNER_MPI && stack->frames[i]->function)
            return stack->frames[i]->function;
    }
    return NULL;
}

static void add_waiting(struct finding *finding, const struct world *world,
                        const struct rankset *inside)
{
    struct {
        const char *step;
        struct rankset ranks;
    } groups[STACKS_SHOWN] = { 0 };
    struct map by_step = { 0 };

    RANKSET_FOR_EACH (number, inside) {
        const struct rank *rank = &world->ranks[number];
        const char *step = step_of(rank);
        const struct place *place = death_place(rank);
        if (!place && rank->stack_count)
            place = stack_user_place(rank->stacks[0].stack);
        finding_site(finding, number, "MPI_Init", place);
        size_t index = step ? map_number(&by_step, hash_text(0, step)) : STACKS_SHOWN;
        if (index >= STACKS_SHOWN)
            continue;
        groups[index].step = step;
        rankset_add(&groups[index].ranks, number);
    }
    for (size_t i = 0; i < by_step.count && i < STACKS_SHOWN; i++) {
        finding_evidence(finding, "%s: in %s", rankset_phrase(&groups[i].ranks).text,
                         groups[i].step);
        rankset_free(&groups[i].ranks);
    }
    map_free(&by_step);
}

static void explain_inside(const struct job *job, struct finding *finding,
                           const struct arrivals *arrivals)
{
    rankset_add_set(&finding->ranks, &arrivals->inside);
    finding_summary(finding, "%s never left MPI_Init", finding_who(finding));
    struct hosts hosts;
    hosts_gather(&hosts, job);
    const char *advice = "MPI_Init waits for the launcher: see its messages.";
    if (!arrivals->any_stalled)
        advice = "the job ended before MPI was up: see the launcher's messages.";
    else if (hosts.list.count > 1)
        advice = "MPI_Init waits for the launcher's daemons, and for every host's network and "
                 "shared memory: check firewalls and host names.";
    hosts_free(&hosts);
    finding_hint(finding,
                 "%s `mpiwhy doctor -- mpirun ...` tries the same hosts with a small program.",
                 advice);
    if (arrivals->any_stalled)
        network_explain(job, finding);
}

static void check_arrivals(const struct world *world, struct findings *findings)
{
    struct arrivals arrivals = { 0 };
    count_arrivals(world, &arrivals);
    /* Some ranks through and others not, in a job that has ended, is only the moment of a kill. */
    bool gave_up = arrivals.inside.count && !arrivals.any_through &&
                   (!arrivals.any_stale || arrivals.any_complaint) && job_has_ended(world->job);
    if (arrivals.inside.count && (arrivals.any_stalled || gave_up)) {
        struct finding *finding =
            findings_add(findings, KIND_STARTUP, SEVERITY_ERROR, LAYER_UNKNOWN);
        finding->world = world->index;
        finding->hang = true;
        if (arrivals.longest_wait >= 1)
            finding_evidence(finding, "the wait has lasted %s",
                             human_duration(arrivals.longest_wait).text);
        add_waiting(finding, world, &arrivals.inside);
        if (arrivals.missing.count) {
            rankset_add_set(&finding->ranks, &arrivals.missing);
            finding_summary(finding, "%s never reached MPI_Init, where %s waited",
                            finding_who(finding), rankset_phrase(&arrivals.inside).text);
            finding_rule(finding, "ranks-missing");
        } else {
            explain_inside(world->job, finding, &arrivals);
        }
    }
    rankset_free(&arrivals.inside);
    rankset_free(&arrivals.missing);
}

void diagnose_startup(const struct job *job, struct findings *findings)
{
    child_check(job, findings);
    for (size_t i = 0; i < job->worlds.count && !findings_count(findings, SEVERITY_ERROR); i++)
        check_arrivals(job->worlds.items[i], findings);
    spawn_check(job, findings);
    builds_check(job, findings);
}
