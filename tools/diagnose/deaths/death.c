#include "diagnose/deaths/death.h"

#include "model/describe.h"
#include "model/events.h"
#include "model/status.h"

static const struct place *last_call_place(const struct rank *rank)
{
    const struct rank_thread *thread = death_thread(rank);
    return thread ? rank_call_place(rank, &thread->call) : NULL;
}

const struct place *death_place(const struct rank *rank)
{
    const struct place *place = stack_user_place(rank_end_stack(rank));
    if (!place)
        place = rank_user_place(rank, rank->end->site);
    bool last_call_tells = rank->end->how != STATE_END_FAULT || death_is_in_call(rank);
    if ((!place || !place->line) && last_call_tells && last_call_place(rank) &&
        (!place || last_call_place(rank)->line))
        place = last_call_place(rank);
    return place;
}

static void add_site(struct finding *finding, const struct rank *rank)
{
    const struct rank_thread *thread = death_thread(rank);
    const struct place *place = death_place(rank);
    bool at_call = thread && thread->call.call &&
                   (death_is_in_call(rank) || (place && place == last_call_place(rank)));
    if (place && place == stack_user_place(rank_end_stack(rank)))
        finding_site_from(finding, rank, at_call ? call_name(thread->call.call) : NULL,
                          rank_end_stack(rank));
    else if (at_call)
        finding_site_of_call(finding, rank, &thread->call);
    else
        finding_site_in(finding, rank, NULL, place);
}

struct finding *death_finding(const struct death *death, struct findings *findings,
                              enum finding_kind kind, enum layer layer)
{
    const struct world *world = death->rank->world;
    if ((kind == KIND_CRASH || kind == KIND_KILLED) &&
        (death->rank->end->flags & STATE_END_AFTER_FINALIZE))
        kind = KIND_FAILED_EXIT;
    struct finding *finding = findings_add(findings, kind, SEVERITY_ERROR, layer);
    finding->world = world->index;
    finding->certain = death->is_first;
    rankset_add_set(&finding->ranks, &death->ranks);
    RANKSET_FOR_EACH (number, &death->ranks) {
        add_site(finding, &world->ranks[number]);
    }
    return finding;
}

void death_add_prior_error(struct finding *finding, const struct rank *rank)
{
    const struct job_event *error = rank_last_event(rank, EVENT_mpi_error);
    if (!error)
        return;
    finding_evidence(finding, "before that, %s%s had returned an error: %s",
                     event_text(error, FIELD_call), death_where(finding, event_place(error)),
                     event_text(error, FIELD_text));
    finding_site(finding, rank->number, NULL, event_place(error));
}

void death_add_spawn_request(struct finding *finding, const struct rank *rank)
{
    const struct job_event *spawning = rank_last_event(rank, EVENT_spawning);
    if (spawning)
        finding_evidence(finding, "it asked for %s of %s", event_text(spawning, FIELD_asked),
                         event_text(spawning, FIELD_command));
}

const char *death_where(const struct finding *finding, const struct place *place)
{
    struct arena *arena = &finding->owner->arena;
    if (!place)
        return "";
    return arena_printf(arena, " %s %s", place->function ? "in" : "at", place_text(place));
}

const char *death_last_call(const struct finding *finding, const struct rank *rank)
{
    const struct rank_thread *thread = death_thread(rank);
    if (!thread || !thread->call.call)
        return "before any recorded MPI call";
    return job_words(rank->world->job, "%s %s%s", thread->phase == STATE_INSIDE ? "in" : "after",
                     describe_call(rank, &thread->call),
                     death_where(finding, last_call_place(rank)));
}

const char *death_when(const struct rank *rank)
{
    if (rank->end->flags & STATE_END_BEFORE_INIT)
        return ", before MPI_Init";
    if (rank->end->flags & STATE_END_AFTER_FINALIZE)
        return job_words(rank->world->job, ", after %s", rank_finalize_name(rank));
    return "";
}

const char *death_signal(const struct finding *finding, int signal)
{
    return arena_strdup(&finding->owner->arena, describe_signal(signal).text);
}
