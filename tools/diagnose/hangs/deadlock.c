#include "base/human.h"
#include "diagnose/causes/causes.h"
#include "diagnose/hangs/kinds.h"

struct step {
    const struct wait *wait;
    const struct need *need;
};

struct cycle {
    ARRAY(struct step) steps;
};

static struct step find_step(const struct hang *hang, uint32_t rank)
{
    RANK_FOR_EACH_WAIT (wait, hang->waits, rank)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait)
            if (hang_root(hang, wait, need) == ROOT_CYCLE)
                return (struct step){ wait, need };
    return (struct step){ 0 };
}

/* A rank of the cycle that `node` stands for, and not `from` if there is another. */
static uint32_t next_rank(const struct waits *waits, uint32_t node, uint32_t from)
{
    const struct digraph_node *nodes = waits->graph.nodes.items;
    while (node >= waits->first_set) {
        const uint32_t *targets = digraph_targets(&waits->graph, node);
        uint32_t next = from;
        for (uint32_t i = 0; i < nodes[node].target_count && next == from; i++)
            if (nodes[targets[i]].component == nodes[node].component)
                next = targets[i];
        node = next;
    }
    return node;
}

/* Follows the waits from `start` until they return to a rank, and keeps the loop. */
static void trace_cycle(const struct hang *hang, uint32_t start, struct cycle *cycle)
{
    bool *seen = xcalloc(hang->job->rank_count, sizeof *seen);
    uint32_t rank = start;
    while (!seen[rank]) {
        seen[rank] = true;
        rank = next_rank(hang->waits, find_step(hang, rank).need->on, rank);
    }
    free(seen);
    start = rank;
    do {
        struct step step = find_step(hang, rank);
        ARRAY_PUSH(&cycle->steps, step);
        rank = next_rank(hang->waits, step.need->on, rank);
    } while (rank != start);
}

static void describe_cycle(struct hang *hang, struct finding *finding, const struct cycle *cycle)
{
    size_t count = cycle->steps.count;
    for (size_t i = 0; i < count; i++) {
        const struct step *step = &cycle->steps.items[i];
        if (count <= HANG_ROWS_MAX || i < 2 || i == count - 1)
            finding_evidence(finding, "%s", say_wait(hang, step->wait, step->need));
        else if (i == 2)
            finding_evidence(finding, "and so on through %s more ranks, until",
                             human_count(count - 3).text);
    }
}

static size_t count_steps(const struct cycle *cycle, enum need_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < cycle->steps.count; i++)
        count += cycle->steps.items[i].need->kind == kind;
    return count;
}

static bool note_buffering(struct hang *hang, struct finding *finding, const struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->steps.count; i++) {
        const struct step *step = &cycle->steps.items[i];
        const struct state_call *send = step->need->call;
        if (step->need->kind != NEED_RECEIVER ||
            call_has(send->call, CALL_SYNCHRONOUS | CALL_BUFFERED))
            continue;
        finding_evidence(finding, "the program relies on buffering: %s",
                         send->flags & STATE_CALL_STRICT
                             ? "strict mode buffers nothing, as MPI would not for larger messages"
                             : job_words(hang->job,
                                         "MPI buffers small messages, but not this one of %s",
                                         human_bytes(send->bytes).text));
        finding_rule(finding, "buffering");
        return true;
    }
    return false;
}

static bool note_loose_collective(struct finding *finding, const struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->steps.count; i++) {
        const struct need *need = cycle->steps.items[i].need;
        if (need->kind != NEED_MEMBERS)
            continue;
        bool is_held_by_us =
            (need->call->flags & STATE_CALL_STRICT) && !call_has(need->call->call, CALL_NEEDS_ALL);
        if (need->state[READING_LIKELY] == NEED_SURE && !is_held_by_us)
            continue;
        finding_rule(finding, "blocking-collective");
        return true;
    }
    return false;
}

static bool note_lock(struct finding *finding, const struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->steps.count; i++) {
        const struct need *need = cycle->steps.items[i].need;
        const struct rank *holder = cycle->steps.items[(i + 1) % cycle->steps.count].wait->rank;
        for (size_t n = 0; need->kind == NEED_LOCK && n < holder->epoch_count; n++) {
            const struct state_epoch *epoch = &holder->epochs[n];
            if (epoch->window != need->call->team || epoch->lock == STATE_UNLOCKED ||
                (need->call->peer >= 0 && epoch->peer >= 0 && epoch->peer != need->call->peer))
                continue;
            struct state_call lock = { .site = epoch->site, .call = CALL_Win_lock };
            if (epoch->peer == PEER_ANY)
                lock.call = CALL_Win_lock_all;
            finding_evidence(finding, "%s took that lock%s and has not released it",
                             describe_rank(holder), place_at(rank_user_place(holder, lock.site)));
            finding_site_of_call(finding, holder, &lock);
            finding_rule(finding, "window-lock");
            return true;
        }
    }
    return false;
}

static bool note_local_causes(struct hang *hang, struct finding *finding, const struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->steps.count; i++) {
        const struct step *step = &cycle->steps.items[i];
        if (near_miss_note(hang, finding, step->wait, step->need))
            return true;
        if (activity_note_locks(hang, finding, step->wait->rank)) {
            finding_rule(finding, "mutex");
            return true;
        }
    }
    return false;
}

static bool all_make_from_group(const struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->steps.count; i++)
        if (!call_is_from_group(cycle->steps.items[i].need->call->call))
            return false;
    return true;
}

static void advise(struct hang *hang, struct finding *finding, const struct cycle *cycle)
{
    if (note_local_causes(hang, finding, cycle) || note_lock(finding, cycle) ||
        note_buffering(hang, finding, cycle))
        return;
    size_t count = cycle->steps.count;
    if (count == 1 && count_steps(cycle, NEED_MESSAGE) + count_steps(cycle, NEED_RECEIVER) == 1)
        finding_rule(finding, "self");
    else if (all_make_from_group(cycle))
        finding_rule(finding, "from-group");
    else if (count_steps(cycle, NEED_MEMBERS) == count)
        finding_rule(finding, "collective-order");
    else if (count_steps(cycle, NEED_POST) + count_steps(cycle, NEED_COMPLETE) > 0)
        finding_rule(finding, "window-epochs");
    else if (count_steps(cycle, NEED_MESSAGE) == count)
        finding_rule(finding, "receives");
    else if (count_steps(cycle, NEED_RECEIVER) == count)
        finding_rule(finding, "sends");
    else if (note_loose_collective(finding, cycle))
        return;
    else if (count_steps(cycle, NEED_MEMBERS) == 1)
        finding_rule(finding, "lone-collective");
    else
        finding_hint(finding,
                     "each rank waits for a call that another makes only after its own wait. Look "
                     "for a send or a receive that is missing, or that comes too late.");
}

/* Returns the number of cycles. */
static size_t blame_cycles(struct hang *hang, struct finding *finding)
{
    size_t cycles = 0;
    const struct digraph_node *nodes = hang->waits->graph.nodes.items;
    bool *counted = xcalloc(hang->waits->graph.nodes.count, sizeof *counted);
    for (uint32_t i = 0; i < hang->job->rank_count; i++) {
        if (!find_step(hang, i).wait)
            continue;
        cycles += !counted[nodes[i].component];
        counted[nodes[i].component] = true;
        finding_blame(finding, &hang->job->ranks[i]);
        RANK_FOR_EACH_WAIT (wait, hang->waits, i)
            hang_add_wait_site(finding, wait);
    }
    free(counted);
    return cycles;
}

static const char *how_they_wait(const struct finding *finding, const struct cycle *cycle)
{
    if (cycle->steps.count == 1)
        return finding->ranks.count == 1 ? "waits for itself" : "wait for themselves";
    return finding->ranks.count == 1 ? "and a rank of another world wait for each other"
                                     : "wait for each other";
}

static bool is_in_collective(const struct step *step)
{
    return step->need->kind == NEED_MEMBERS && step->need->call == step->wait->call;
}

/* A pair is short enough for the summary. */
static const char *where_they_wait(struct hang *hang, const struct finding *finding,
                                   const struct cycle *cycle)
{
    if (cycle->steps.count != 2 || finding->ranks.count != 2)
        return "";
    const struct step *one = &cycle->steps.items[0], *other = one + 1;
    if (is_in_collective(other) && !is_in_collective(one))
        other = one++;
    bool is_skipped = is_in_collective(one) && !is_in_collective(other);
    return job_words(
        hang->job,
        is_skipped
            ? "; %s is in the collective %s%s, and %s, which has not called it, waits in %s%s"
            : ", %s in %s%s and %s in %s%s",
        describe_rank(one->wait->rank), call_name(one->wait->call->call),
        place_at(wait_place(one->wait)), describe_rank(other->wait->rank),
        call_name(other->wait->call->call), place_at(wait_place(other->wait)));
}

void deadlock_report(struct hang *hang)
{
    uint32_t first = 0;
    while (first < hang->job->rank_count && !find_step(hang, first).wait)
        first++;
    if (first == hang->job->rank_count)
        return;
    struct finding *finding =
        hang_finding(hang, KIND_DEADLOCK, LAYER_APPLICATION, &hang->job->ranks[first]);
    size_t cycles = blame_cycles(hang, finding);

    struct cycle cycle = { 0 };
    trace_cycle(hang, first, &cycle);
    finding_summary(finding, "%sdeadlock: %s %s%s", finding->certain ? "" : "probable ",
                    finding_who(finding), how_they_wait(finding, &cycle),
                    cycles > 1 ? job_words(hang->job, ", in %s cycles", human_count(cycles).text)
                               : where_they_wait(hang, finding, &cycle));
    describe_cycle(hang, finding, &cycle);
    for (size_t i = 0; i < cycle.steps.count; i++)
        if (cycle.steps.items[i].need->call != cycle.steps.items[i].wait->call)
            finding_site_of_call(finding, cycle.steps.items[i].wait->rank,
                                 cycle.steps.items[i].need->call);
    if (!causes_recognise(finding, &hang->job->ranks[first], ""))
        advise(hang, finding, &cycle);
    finalizer_note(hang, finding);
    ARRAY_FREE(&cycle.steps);
    hang_add_bystanders(hang, finding);
    hang_note_doubt(hang, finding);
}
