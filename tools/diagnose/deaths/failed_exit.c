#include "base/map.h"
#include "base/text.h"
#include "diagnose/deaths/death.h"
#include "model/events.h"
#include "model/rank_facts.h"

enum { OTHER_EXITS_SHOWN = 3 };

static int status_of(const struct rank *rank)
{
    return rank->end->code & 0xff;
}

static bool has_failed(const struct rank *rank)
{
    return rank->end->how == STATE_END_FINALIZED && status_of(rank) != 0 &&
           !death_is_library_exit(rank);
}

/* NULL after a return from main, and when an interpreter exits with no line of a script. */
static const struct place *exit_place(const struct rank *rank)
{
    return stack_user_place(rank_end_stack(rank));
}

/* The C library calls exit itself when main has returned. */
static bool returned_from_main(const struct rank *rank)
{
    const struct stack *stack = rank_end_stack(rank);
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const struct place *frame = stack->frames[i];
        bool in_libc = frame->object && text_starts_with(text_basename(frame->object), "libc");
        if (!in_libc && i + 1 < stack->depth)
            return false;
    }
    return stack && stack->depth > 1;
}

static bool runs_python(const struct rank *rank)
{
    const struct stack *stack = rank_end_stack(rank);
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const char *object = stack->frames[i]->object;
        if (object && text_starts_with(text_basename(object), "python"))
            return true;
    }
    return false;
}

static const char *how_in_words(const struct finding *finding, const struct rank *rank)
{
    if (rank_runs_r(rank))
        return " from R's quit()";
    if (runs_python(rank) && !exit_place(rank))
        return " as Python ended";
    if (returned_from_main(rank))
        return " by a return from main";
    return death_where(finding, exit_place(rank));
}

static void add_other_exits(struct finding *finding, const struct rank *first)
{
    struct map shown = { 0 };
    RANKSET_FOR_EACH (number, &finding->ranks) {
        const struct rank *rank = &first->world->ranks[number];
        uint64_t way = hash_mix(status_of(rank), (uintptr_t)place_source(exit_place(rank)));
        bool differs = status_of(rank) != status_of(first) ||
                       place_source(exit_place(rank)) != place_source(exit_place(first));
        if (!differs || map_get(&shown, way) || shown.count == OTHER_EXITS_SHOWN)
            continue;
        map_put(&shown, way, (void *)rank);
        finding_evidence(finding, "rank %d exited with status %d%s", number, status_of(rank),
                         how_in_words(finding, rank));
    }
    if (shown.count)
        finding_summary(finding, "%s failed after %s; rank %d exited with status %d%s",
                        finding_who(finding), rank_finalize_name(first), first->number,
                        status_of(first), how_in_words(finding, first));
    map_free(&shown);
}

static void report_world(const struct world *world, struct findings *findings)
{
    struct death death = { .is_first = true };
    for (int number = 0; number < world->size; number++) {
        if (!has_failed(&world->ranks[number]))
            continue;
        rankset_add(&death.ranks, number);
        death.rank = death.rank ? death.rank : &world->ranks[number];
    }
    const struct rank *rank = death.rank;
    if (!rank)
        return;
    struct finding *finding = death_finding(&death, findings, KIND_FAILED_EXIT, LAYER_APPLICATION);
    const struct place *finalized = rank_user_place(rank, rank->summary->finalize_site);

    /* Any other error, such as a failed write, may be why the program gave up. */
    finding->follows = true;
    finding_summary(finding, "%s exited with status %d%s, after %s", finding_who(finding),
                    status_of(rank), how_in_words(finding, rank), rank_finalize_name(rank));
    if (finalized && !exit_place(rank))
        finding_evidence(finding, "it had called %s%s", rank_finalize_name(rank),
                         death_where(finding, finalized));
    if (rank->end->request.signal)
        finding_evidence(finding, "before that, it had handled %s",
                         death_signal(finding, rank->end->request.signal));
    add_other_exits(finding, rank);
    finding_hint(finding, "the program itself reported a failure: its reason should be in the last "
                          "lines of its output or its own log file, often from rank 0 alone.");
    rankset_free(&death.ranks);
}

bool failed_exit_report(const struct job *job, struct findings *findings)
{
    size_t before = findings->list.count;
    for (size_t i = 0; i < job->worlds.count; i++)
        report_world(job->worlds.items[i], findings);
    return findings->list.count > before;
}
