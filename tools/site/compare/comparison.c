#include "site/compare/comparison.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* Two runs of one job differ by this much for no reason that a record shows. */
static const double ALIKE_PART = 0.1, ALIKE_SECONDS = 0.3;
/* Forty samples. */
static const double SHORT_SECONDS = 2;

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE(b->extra, a->extra);
    return order ? order : strcmp(a->name, b->name);
}

static changes pair_parts(const struct parts *a, const struct parts *b, bool b_is_slow)
{
    const struct parts *both[] = { a, b };
    struct map numbers = { 0 };
    changes list = { 0 };
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < both[side]->list.count; i++) {
            const struct part *part = &both[side]->list.items[i];
            size_t number = map_number(&numbers, part_key(part->name, part->call));
            if (number == list.count)
                ARRAY_PUSH(&list, (struct change){ .name = part->name, .call = part->call });
            list.items[number].parts[side] = *part;
            list.items[number].extra += side == b_is_slow ? part->seconds : -part->seconds;
        }
    }
    map_free(&numbers);
    ARRAY_SORT(&list, compare_changes);
    return list;
}

static const char *program_of(const struct run *run)
{
    return text_basename(run->job->worlds.items[0]->program);
}

/* One program may be built under two names, but then it calls MPI from the same places. */
static bool share_a_site(const struct comparison *comparison)
{
    size_t sites[2] = { 0 };
    for (size_t i = 0; i < comparison->sites.count; i++) {
        const struct change *site = &comparison->sites.items[i];
        if (site->parts[0].calls && site->parts[1].calls)
            return true;
        sites[0] += site->parts[0].calls > 0;
        sites[1] += site->parts[1].calls > 0;
    }
    return !sites[0] && !sites[1];
}

static const char *refusal(const struct comparison *comparison)
{
    const struct run *a = &comparison->runs[0], *b = &comparison->runs[1];
    for (const struct run *run = a; run <= b; run++) {
        const struct finding *cause = run->overview.cause;
        if (!run->ranks.count)
            return job_words(a->job,
                             "%s has only logs, and the times are in its host-*.record files",
                             run->name);
        if (run->overview.status == JOB_FINISHED)
            continue;
        /* Ranks also stand still behind one that has died. */
        if (cause && cause->severity == SEVERITY_ERROR ? cause->hang : run->job->stalled)
            return job_words(a->job, "%s was not slow, but hung; `mpiwhy merge` says why",
                             run->name);
        /* A run that has already taken longer than a whole one is slower, however it ends. */
        if (run != comparison->slow || comparison->outcome == RUNS_ALIKE)
            return job_words(a->job, "%s %s after %s, so its time says nothing of its speed",
                             run->name, run->job->running ? "is still running" : "ended unfinished",
                             human_duration(run->seconds).text);
    }
    if (strcmp(program_of(a), program_of(b)) != 0 && !share_a_site(comparison))
        return job_words(a->job, "A ran %s and B ran %s, which have no call site in common",
                         program_of(a), program_of(b));
    return NULL;
}

#define WARN(comparison, ...)                                                                      \
    ARRAY_PUSH(&(comparison)->warnings, arena_printf((comparison)->words, __VA_ARGS__))

static void warn_of_run(struct comparison *comparison, const struct run *run)
{
    if (run->overview.status != JOB_FINISHED)
        WARN(comparison, "%s has not finished its work, so it is slower than these times show",
             run->name);
    if (run->overview.cause && run->overview.cause->severity == SEVERITY_ERROR)
        WARN(comparison, "%s failed: %s", run->name, run->overview.cause->summary);
    if (run->overview.unrecorded)
        WARN(comparison, "%zu of %s's ranks have no record, and are left out",
             run->overview.unrecorded, run->name);
    size_t damaged = 0;
    JOB_FOR_EACH_RANK (rank, run->job)
        damaged += rank->damaged && !rank->moved;
    if (damaged)
        WARN(comparison, "%zu of %s's records are damaged, and their times may be wrong", damaged,
             run->name);
    if (!run->traffic.is_known)
        WARN(comparison,
             "%s has no record of its transport, its peers' time or its use of processors",
             run->name);
}

static void add_warnings(struct comparison *comparison)
{
    const struct run *a = &comparison->runs[0], *b = &comparison->runs[1];
    if (a->job->worlds.items[0]->key == b->job->worlds.items[0]->key &&
        a->overview.started == b->overview.started && strcmp(a->job->id, b->job->id) == 0)
        WARN(comparison, "A and B are the same run");
    if (strcmp(program_of(a), program_of(b)) != 0)
        WARN(comparison, "they ran different programs, %s and %s", program_of(a), program_of(b));
    else if (!share_a_site(comparison))
        WARN(comparison, "they have no call site in common: the program or its input has changed");
    if (a->job->rank_count != b->job->rank_count)
        WARN(comparison, "A had %u ranks and B %u, so a rank's work may differ", a->job->rank_count,
             b->job->rank_count);
    warn_of_run(comparison, a);
    warn_of_run(comparison, b);
    if (comparison->outcome != RUNS_ALIKE && comparison->slow->seconds < SHORT_SECONDS)
        WARN(comparison, "ranks are sampled every %d ms, so the times of such short runs are rough",
             STATE_TICK_MS);
}

const char *comparison_make(struct comparison *comparison, const struct job *a, const struct job *b)
{
    *comparison = (struct comparison){ .words = a->words };
    struct run *runs = comparison->runs;
    run_measure(&runs[0], "A", a);
    run_measure(&runs[1], "B", b);
    double extra = runs[1].seconds - runs[0].seconds;
    if (fabs(extra) > fmax(ALIKE_SECONDS, ALIKE_PART * fmin(runs[0].seconds, runs[1].seconds)))
        comparison->outcome = extra > 0 ? B_SLOWER : B_FASTER;
    bool b_is_slow = comparison->outcome != B_FASTER;
    comparison->slow = &runs[b_is_slow];
    comparison->fast = &runs[!b_is_slow];
    comparison->extra = b_is_slow ? extra : -extra;
    comparison->sites = pair_parts(&runs[0].sites, &runs[1].sites, b_is_slow);
    comparison->peers = pair_parts(&runs[0].peers, &runs[1].peers, b_is_slow);

    const char *reason = refusal(comparison);
    if (reason)
        return reason;
    add_warnings(comparison);
    differences_find(comparison);
    if (comparison->outcome != RUNS_ALIKE)
        slow_causes_find(comparison);
    return NULL;
}

void comparison_free(struct comparison *comparison)
{
    run_free(&comparison->runs[0]);
    run_free(&comparison->runs[1]);
    for (size_t i = 0; i < comparison->causes.count; i++)
        rankset_free(&comparison->causes.items[i].ranks);
    ARRAY_FREE(&comparison->causes);
    ARRAY_FREE(&comparison->warnings);
    ARRAY_FREE(&comparison->differences);
    ARRAY_FREE(&comparison->sites);
    ARRAY_FREE(&comparison->peers);
}
