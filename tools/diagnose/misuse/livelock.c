/* Ranks that keep reducing a NaN, while nothing else that they reduce changes. */
#include "diagnose/misuse/misuse.h"
#include "model/describe.h"
#include "model/events.h"
#include "model/status.h"

#include <string.h>

/* The rank's latest report of a loop that has not ended since, or NULL. */
static const struct job_event *open_loop(const struct rank *rank)
{
    const struct job_event *loop = rank_last_event(rank, EVENT_nan_loop);
    const struct job_event *ended = rank_last_event(rank, EVENT_nan_loop_ended);
    return loop && !(ended && ended > loop) && !rank_reached_finalize(rank) ? loop : NULL;
}

static uint64_t count_rounds(const struct rank *rank, const struct job_event *loop,
                             const struct state_call *call)
{
    uint64_t before = (uint64_t)job_event_int(loop, FIELD_calls_before, 0);
    RANK_FOR_EACH_SITE (site, rank)
        if (site->site == call->site && site->call == call->call)
            return site->calls > before ? site->calls - before : 0;
    return 0;
}

static const struct state_call *latest_round(const struct rank *rank, const struct job_event *loop)
{
    const struct call_list *collectives = &rank_history(rank)->collectives;
    for (size_t i = collectives->count; i-- > 0;)
        if (rank_place(rank, collectives->calls[i].site) == loop->site)
            return &collectives->calls[i];
    return NULL;
}

static const struct rank *find_origin(const struct job *job)
{
    JOB_FOR_EACH_RANK (rank, job) {
        const struct job_event *loop = open_loop(rank);
        if (loop && strcmp(event_text(loop, FIELD_given), "computed") == 0)
            return rank;
    }
    return NULL;
}

static bool all_loop(const struct job_team *team)
{
    for (int i = 0; team && i < team->size[0]; i++)
        if (team->members[0][i].rank && !open_loop(team->members[0][i].rank))
            return false;
    return team != NULL;
}

static void describe(struct finding *finding, const struct job_team *team,
                     const struct rank *origin, double seconds, uint64_t rounds)
{
    const char *call = misuse_event_site(finding, origin, open_loop(origin));
    struct rankset all = { 0 };
    for (int i = 0; i < team->size[0]; i++) {
        const struct rank *rank = team->members[0][i].rank;
        if (!rank || rank->world != origin->world)
            continue;
        rankset_add(&all, rank->number);
        misuse_event_site(finding, rank, open_loop(rank));
        if (job_event_text(open_loop(rank), FIELD_given))
            finding_blame(finding, rank);
    }
    const char *who = describe_ranks(&finding->owner->arena, finding->world, &all);
    if (finding->ranks.count < all.count)
        finding_summary(finding, "a NaN from %s keeps %s going round %s", finding_who(finding), who,
                        call);
    else
        finding_summary(finding, "a NaN keeps %s going round %s", who, call);
    finding_evidence(finding,
                     "in %s rounds over %s, every sample of that call had a NaN, and no other "
                     "reduced value changed",
                     human_count(rounds).text, human_duration(seconds).text);
    if (finding->ranks.count == all.count && all.count > 1)
        finding_evidence(finding, "by now every rank passes a NaN, so its source is not known");
    rankset_free(&all);
}

void livelock_report(const struct job *job, struct findings *findings)
{
    const struct rank *origin = find_origin(job);
    const struct job_event *loop = origin ? open_loop(origin) : NULL;
    const struct state_call *call = loop ? latest_round(origin, loop) : NULL;
    const struct job_team *team = call ? job_find_team(job, call->team) : NULL;
    if (!all_loop(team))
        return;
    uint32_t ticks = call->tick - (uint32_t)job_event_int(loop, FIELD_since_tick, 0);
    uint64_t rounds = count_rounds(origin, loop, call);
    double seconds = ticks_seconds(ticks);
    double away = ticks_seconds(origin->watch->tick) - ticks_seconds(call->tick);
    if (rounds == 0 || away > SETTLED_SECONDS + 4 * seconds / (double)rounds)
        return;

    enum severity severity = ticks >= origin->watch->timeout_ticks ? SEVERITY_ERROR
                             : job->running                        ? SEVERITY_NOTE
                                                                   : SEVERITY_WARNING;
    struct finding *finding = findings_add(findings, KIND_LIVELOCK, severity, LAYER_APPLICATION);
    finding->world = origin->world->index;
    finding_rule(finding, "nan");
    describe(finding, team, origin, seconds, rounds);
    if (findings->list.items[0]->kind == KIND_KILLED)
        misuse_put_first(finding);
}
