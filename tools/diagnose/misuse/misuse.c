#include "diagnose/misuse/misuse.h"

#include "model/describe.h"
#include "model/events.h"

#include <string.h>

struct finding *misuse_add(struct findings *findings, const struct rank *rank, const char *rule,
                           enum severity severity)
{
    struct finding *finding = findings_add(findings, KIND_MISUSE, severity, LAYER_APPLICATION);
    finding_rule(finding, rule);
    finding->world = rank->world->index;
    finding->certain = true;
    return finding;
}

void misuse_put_first(struct finding *finding)
{
    struct finding **list = finding->owner->list.items;
    size_t at = 0;
    while (list[at] != finding)
        at++;
    memmove(list + 1, list, at * sizeof(struct finding *));
    list[0] = finding;
}

static const char *add_site(struct finding *finding, const struct rank *rank, const char *call,
                            const struct place *place, const struct stack *stack)
{
    if (stack && stack_user_place(stack))
        place = finding_site_from(finding, rank, call, stack);
    else
        finding_site_in(finding, rank, call, place);
    return job_words(rank->world->job, "%s at %s", call ? call : "the call",
                     place_text_short(place));
}

const char *misuse_site(struct finding *finding, const struct rank *rank, const char *call,
                        uint64_t address, const struct stack *stack)
{
    const struct place *place = rank_user_place(rank, address);
    return add_site(finding, rank, call, place ? place : rank_place(rank, address), stack);
}

const char *misuse_event_site(struct finding *finding, const struct rank *rank,
                              const struct job_event *event)
{
    const struct place *place = place_user_place(event->site);
    return add_site(finding, rank, job_event_text(event, FIELD_call), place ? place : event->site,
                    event->stack);
}

void diagnose_misuse(const struct job *job, struct findings *findings)
{
    leaks_report(job, findings);
    breaches_report(job, findings);
    signatures_report(job, findings);
    partition_sizes_report(job, findings);
    accesses_report(job, findings);
    livelock_report(job, findings);
}
