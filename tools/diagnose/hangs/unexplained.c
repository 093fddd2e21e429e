#include "base/human.h"
#include "diagnose/hangs/kinds.h"

struct laggard {
    const struct rank *rank;
    uint64_t collectives; /* on MPI_COMM_WORLD, which all ranks count alike */
    uint64_t progress;
};

static int compare_laggards(const void *left, const void *right)
{
    const struct laggard *a = left, *b = right;
    if (a->collectives != b->collectives)
        return COMPARE(a->collectives, b->collectives);
    if (a->progress != b->progress)
        return COMPARE(a->progress, b->progress);
    return COMPARE(a->rank->index, b->rank->index);
}

static struct laggard measure(const struct rank *rank)
{
    struct laggard laggard = { .rank = rank, .progress = rank->watch->progress };
    for (size_t i = 0; i < rank->team_count; i++)
        if (rank->teams[i].flags & STATE_TEAM_WORLD)
            laggard.collectives = rank->teams[i].collectives;
    return laggard;
}

static void add_laggard(struct hang *hang, struct finding *finding, const struct laggard *laggard)
{
    const struct rank *rank = laggard->rank;
    const struct rank_stack *thread = activity_thread(rank);
    const char *doing = rank->life == RANK_NO_STATE ? "has no record" : say_activity(hang, thread);
    const struct place *place = thread ? stack_user_place(thread->stack) : NULL;
    const char *call = NULL;
    RANK_FOR_EACH_WAIT (wait, hang->waits, rank->index) {
        call = call_name(wait->call->call);
        doing = describe_call(rank, wait->call);
        place = wait_place(wait);
    }
    finding_site_in(finding, rank, call, place);
    finding_evidence(finding, "%s\t%s\t%s\t%s collective%s", describe_rank(rank), doing,
                     place_text(place), human_count(laggard->collectives).text,
                     human_plural(laggard->collectives));
}

static void sum_up(struct hang *hang, struct finding *finding)
{
    struct human idle = human_duration(hang->job->idle_seconds);
    const struct rank *first =
        &hang->job->worlds.items[finding->world]->ranks[rankset_first(&finding->ranks)];
    if (first->life == RANK_NO_STATE) {
        finding_summary(finding,
                        "no progress for %s, and the cause may lie with %s, which left no "
                        "record",
                        idle.text, finding_who(finding));
        finding_rule(finding, "no-record");
    } else if (hang->waits->list.count == 0) {
        finding_summary(finding, "no rank has called MPI for %s, and none waits for another",
                        idle.text);
        finding_rule(finding, "no-calls");
        if (finding->severity == SEVERITY_ERROR)
            finding->severity = SEVERITY_WARNING;
    } else {
        finding_summary(finding, "no progress for %s, and the records do not show why", idle.text);
        finding_hint(finding, "start with the ranks that are furthest behind, and their stacks.");
    }
}

void unexplained_report(struct hang *hang)
{
    ARRAY(struct laggard) ranks = { 0 };
    JOB_FOR_EACH_RANK (rank, hang->job)
        if (!rank_reached_finalize(rank))
            ARRAY_PUSH(&ranks, measure(rank));
    if (ranks.count == 0)
        return;
    ARRAY_SORT(&ranks, compare_laggards);

    const struct laggard *least = ranks.items;
    struct finding *finding = hang_finding(hang, KIND_UNEXPLAINED, LAYER_UNKNOWN, least->rank);
    finding_evidence(finding, "the least advanced ranks:");
    for (size_t i = 0; i < ranks.count; i++) {
        const struct laggard *laggard = &ranks.items[i];
        if (laggard->collectives == least->collectives && laggard->progress == least->progress)
            finding_blame(finding, laggard->rank);
        if (i < HANG_ROWS_MAX)
            add_laggard(hang, finding, laggard);
    }
    ARRAY_FREE(&ranks);
    sum_up(hang, finding);
    hang_add_bystanders(hang, finding);
}
