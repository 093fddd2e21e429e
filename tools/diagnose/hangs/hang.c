#include "diagnose/hangs/hang.h"

static void mark_finished(struct hang *hang)
{
    const struct waits *waits = hang->waits;
    for (uint32_t node = 0; node < waits->first_set; node++)
        hang->reaches_finished[node] =
            rank_reached_finalize(&hang->job->ranks[node]) && waits_is_stuck(waits, node);
    for (uint32_t node = waits->first_set; node < waits->set_end; node++)
        for (uint32_t i = 0; i < waits->graph.nodes.items[node].target_count; i++)
            hang->reaches_finished[node] |=
                waits_is_stuck(waits, node) &&
                hang->reaches_finished[digraph_targets(&waits->graph, node)[i]];
}

bool hang_solve(struct hang *hang, enum reading reading)
{
    waits_solve(hang->waits, reading);
    free(hang->reaches_finished);
    free(hang->cycle_explained);
    hang->reaches_finished = xcalloc(hang->waits->graph.nodes.count, sizeof(bool));
    hang->cycle_explained = xcalloc(hang->waits->graph.nodes.count, sizeof(bool));
    mark_finished(hang);

    HANG_FOR_EACH_WAIT (wait, hang)
        if (waits_is_stuck(hang->waits, wait->rank->index))
            return true;
    return false;
}

void hang_free(struct hang *hang)
{
    free(hang->reaches_finished);
    free(hang->cycle_explained);
}

enum root hang_root(const struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct waits *waits = hang->waits;
    if (!need->open || need->explained || !waits_is_stuck(waits, need->on) ||
        !waits_is_stuck(waits, wait->rank->index))
        return ROOT_NONE;
    if (map_get(&waits->dispute_nodes, need->on))
        return ROOT_DISPUTE;
    if (hang->reaches_finished[need->on])
        return ROOT_FINISHED;
    const struct digraph_node *node = &waits->graph.nodes.items[wait->node];
    bool in_cycle = node->component == waits->graph.nodes.items[need->on].component;
    return in_cycle && node->at_end && !hang->cycle_explained[node->component] ? ROOT_CYCLE
                                                                               : ROOT_NONE;
}

void hang_explain(struct hang *hang, const struct wait *wait, struct need *need)
{
    if (hang_root(hang, wait, need) == ROOT_CYCLE)
        hang->cycle_explained[hang->waits->graph.nodes.items[wait->node].component] = true;
    need->explained = true;
}

struct finding *hang_finding(struct hang *hang, enum finding_kind kind, enum layer layer,
                             const struct rank *first)
{
    struct finding *finding = findings_add(hang->findings, kind, hang->severity, layer);
    finding->hang = true;
    finding->certain = hang->waits->reading == READING_PROVEN;
    finding->world = first->world->index;
    return finding;
}

const struct place *wait_place(const struct wait *wait)
{
    return rank_call_place(wait->rank, wait->call);
}

void hang_add_wait_site(struct finding *finding, const struct wait *wait)
{
    finding_site_of_call(finding, wait->rank, wait->call);
}

const struct posting *need_posting(const struct hang *hang, const struct wait *wait,
                                   const struct need *need)
{
    return mailbox_find_posting(ledger_mailbox(&hang->waits->ledger, wait->rank), need->call);
}
