#include "base/human.h"
#include "diagnose/hangs/kinds.h"
#include "model/events.h"

#include <string.h>

enum { ROWS_MAX = 4 };

static int64_t waited_ms(const struct job_event *event)
{
    return job_event_int(event, FIELD_waited_ms, 0);
}

static bool was_outside(const struct job_event *event)
{
    return strcmp(event_text(event, FIELD_state), "outside") == 0;
}

static const struct job_event *longest_pause(const struct rank *rank)
{
    const struct job_event *longest = NULL;
    RANK_FOR_EACH_EVENT (event, rank, EVENT_wait_ended)
        if (!longest || waited_ms(event) > waited_ms(longest))
            longest = event;
    return longest;
}

/* Where the rank's first thread was when the stall that `end` closes was logged. */
static const struct place *place_at_stall(const struct rank *rank, const struct job_event *end)
{
    const struct place *place = NULL;
    for (const struct job_event *event = end; event-- > rank->events;) {
        if (event->kind == EVENT_stall)
            break;
        if (event->kind == EVENT_thread && stack_user_place(event->stack))
            place = stack_user_place(event->stack);
    }
    return place;
}

static void add_sites(const struct hang *hang, struct finding *finding, bool outside)
{
    JOB_FOR_EACH_RANK (rank, hang->job) {
        const struct job_event *pause = longest_pause(rank);
        if (!pause || was_outside(pause) != outside)
            continue;
        if (outside)
            finding_site_in(finding, rank, NULL, place_at_stall(rank, pause));
        else
            finding_site_in(finding, rank, job_event_text(pause, FIELD_call), event_place(pause));
    }
}

void long_wait_report(struct hang *hang)
{
    /* Indexed by whether the rank was outside MPI. */
    const struct rank *first[2] = { 0 };
    int64_t longest[2] = { 0 };
    uint32_t times = 0;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        const struct job_event *pause = longest_pause(rank);
        if (!pause)
            continue;
        bool outside = was_outside(pause);
        first[outside] = first[outside] ? first[outside] : rank;
        longest[outside] =
            waited_ms(pause) > longest[outside] ? waited_ms(pause) : longest[outside];
        times = rank->watch->long_waits > times ? rank->watch->long_waits : times;
    }
    if (!first[0] && !first[1])
        return;

    bool blames_outside = first[1] != NULL;
    struct finding *finding = findings_add(hang->findings, KIND_LONG_WAIT, SEVERITY_NOTE,
                                           blames_outside ? LAYER_APPLICATION : LAYER_UNKNOWN);
    finding->world = first[blames_outside]->world->index;
    JOB_FOR_EACH_RANK (rank, hang->job)
        if (longest_pause(rank) && was_outside(longest_pause(rank)) == blames_outside)
            finding_blame(finding, rank);
    add_sites(hang, finding, true);
    add_sites(hang, finding, false);

    const char *who = finding_who(finding);
    struct human time = human_duration((double)longest[blames_outside] / 1000);
    if (blames_outside)
        finding_summary(finding, "%s spent %s outside MPI%s, and then went on", who, time.text,
                        first[0] ? " while others waited" : "");
    else
        finding_summary(finding, "%s waited for up to %s, and then went on", who, time.text);
    finding_evidence(finding, "during the pause:");
    for (size_t i = 0; i < finding->sites.count && i < ROWS_MAX; i++) {
        const struct finding_site *site = &finding->sites.items[i];
        finding_evidence(finding, "%s\t%s\t%s",
                         describe_ranks(hang->job->words, site->world, &site->ranks),
                         site->call ? site->call : "outside MPI", place_text(site->place));
    }
    if (times > 1)
        finding_evidence(finding, "a rank paused for longer than the timeout up to %s times",
                         human_count(times).text);
    finding_hint(finding, "if such pauses are normal for this program, raise --timeout.");
}
