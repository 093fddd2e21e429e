#include "diagnose/hangs/kinds.h"
#include "model/rank_facts.h"

/* A set node is drawn as edges to at most SET_GROUPS_MAX groups. Words cost a pass over the ranks,
 * so only the first groups get them. */
enum { SET_GROUPS_MAX = 8, DESCRIBED_MAX = 64 };

struct reach {
    uint32_t groups[SET_GROUPS_MAX];
    uint32_t count;
};

struct canvas {
    struct hang *hang;
    const struct finding *first;
    struct wait_picture *picture;
    struct map groups, edges;
    uint32_t *rank_groups, *wait_groups;
    struct reach *set_reaches;
};

static uint32_t join_group(struct canvas *canvas, const struct rank *rank, enum status state,
                           const char *call, const struct place *place)
{
    bool blamed = canvas->first && finding_blames(canvas->first, rank);
    uint64_t key =
        hash_mix(hash_mix((uintptr_t)rank->world, (uintptr_t)call), (uintptr_t)place_source(place));
    key = hash_mix(key, state * 2U + blamed);
    size_t index = map_number(&canvas->groups, key);
    if (index == canvas->picture->groups.count)
        ARRAY_PUSH(&canvas->picture->groups, (struct wait_group){ .world = rank->world->index,
                                                                  .state = state,
                                                                  .call = call,
                                                                  .place = place,
                                                                  .blamed = blamed });
    rankset_add(&canvas->picture->groups.items[index].ranks, rank->number);
    return (uint32_t)index;
}

static uint32_t place_idle_rank(struct canvas *canvas, const struct rank *rank)
{
    const struct rank_stack *thread = activity_thread(rank);
    switch (rank->status) {
    case STATUS_FINALIZING:
    case STATUS_FINISHED:
        return join_group(canvas, rank, STATUS_FINISHED, rank_finalize_name(rank),
                          rank_user_place(rank, rank->summary->finalize_site));
    case STATUS_STARTING:
        return join_group(canvas, rank, STATUS_INSIDE, rank_init_name(rank), NULL);
    case STATUS_OUTSIDE:
        return join_group(canvas, rank, STATUS_OUTSIDE, NULL,
                          thread ? stack_user_place(thread->stack) : NULL);
    case STATUS_DEAD:
        return join_group(canvas, rank, STATUS_DEAD, NULL, NULL);
    default:
        return join_group(canvas, rank, STATUS_UNKNOWN, NULL, NULL);
    }
}

static void place_ranks(struct canvas *canvas)
{
    const struct waits *waits = canvas->hang->waits;
    JOB_FOR_EACH_RANK (rank, waits->job) {
        uint32_t i = rank->index;
        if (!status_is_waiting(rank->status))
            canvas->rank_groups[i] = place_idle_rank(canvas, rank);
        RANK_FOR_EACH_WAIT (wait, waits, i) {
            enum status state = thread_is_blocked(wait->thread) ? STATUS_INSIDE : STATUS_POLLING;
            canvas->rank_groups[i] = canvas->wait_groups[wait - waits->list.items] = join_group(
                canvas, wait->rank, state, call_name(wait->call->call), wait_place(wait));
        }
    }
}

static struct reach reach_of(const struct canvas *canvas, uint32_t node)
{
    uint32_t first_set = canvas->hang->waits->first_set;
    if (node == NO_NODE)
        return (struct reach){ 0 };
    if (node < first_set)
        return (struct reach){ { canvas->rank_groups[node] }, 1 };
    return canvas->set_reaches[node - first_set];
}

static void widen(struct reach *reach, uint32_t group)
{
    for (uint32_t i = 0; i < reach->count; i++)
        if (reach->groups[i] == group)
            return;
    if (reach->count < SET_GROUPS_MAX)
        reach->groups[reach->count++] = group;
}

static void resolve_sets(struct canvas *canvas)
{
    const struct waits *waits = canvas->hang->waits;
    for (uint32_t node = waits->first_set; node < waits->set_end; node++)
        for (uint32_t i = 0; i < waits->graph.nodes.items[node].target_count; i++) {
            struct reach part = reach_of(canvas, digraph_targets(&waits->graph, node)[i]);
            for (uint32_t n = 0; n < part.count; n++)
                widen(&canvas->set_reaches[node - waits->first_set], part.groups[n]);
        }
}

static const char *label_for(struct hang *hang, const struct wait *wait, const struct need *need)
{
    switch (need->kind) {
    case NEED_MESSAGE:
        return job_words(hang->job, "%s", describe_tag(need_posting(hang, wait, need)->tag).text);
    case NEED_RECEIVER:
        return job_words(hang->job, "send, %s", describe_tag(need->call->tag).text);
    case NEED_MEMBERS:
        return job_words(hang->job, "%s #%llu", call_name(need->call->call),
                         (unsigned long long)need->call->collective.number);
    case NEED_LOCK:
        return "lock";
    default:
        return call_name(need->call->call);
    }
}

static bool is_in_cycle(const struct canvas *canvas, const struct wait *wait,
                        const struct need *need)
{
    const struct digraph_node *nodes = canvas->hang->waits->graph.nodes.items;
    return need->open && nodes[wait->node].stuck &&
           nodes[wait->node].component == nodes[need->on].component;
}

static void draw_need(struct canvas *canvas, const struct wait *wait, const struct need *need)
{
    struct hang *hang = canvas->hang;
    uint32_t from = canvas->wait_groups[wait - hang->waits->list.items];
    struct wait_group *group = &canvas->picture->groups.items[from];
    if (!group->waits_for && from < DESCRIBED_MAX)
        group->waits_for = say_need(hang, wait, need);

    bool disputed = need->on != NO_NODE && map_get(&hang->waits->dispute_nodes, need->on);
    struct reach reach = reach_of(canvas, disputed ? need->guard : need->on);
    bool matched = need->state[READING_LIKELY] == NEED_MET;
    bool wildcard = need->kind == NEED_MESSAGE && need->on >= hang->waits->first_set;
    for (uint32_t i = 0; i < reach.count; i++) {
        uint32_t to = reach.groups[i];
        if (to == from && (disputed || (wildcard && group->ranks.count == 1)))
            continue;
        uint64_t key = hash_mix(hash_mix(from, to), need->kind * 2U + matched);
        size_t index = map_number(&canvas->edges, key);
        if (index == canvas->picture->edges.count)
            ARRAY_PUSH(&canvas->picture->edges,
                       (struct wait_edge){ .from = from,
                                           .to = to,
                                           .label = label_for(hang, wait, need),
                                           .any = wildcard || call_has(wait->call->call, CALL_ANY),
                                           .matched = matched });
        canvas->picture->edges.items[index].in_cycle |= is_in_cycle(canvas, wait, need);
    }
}

void picture_draw(struct hang *hang, const struct finding *first)
{
    const struct waits *waits = hang->waits;
    if (waits->list.count == 0)
        return;
    struct canvas canvas = { .hang = hang, .first = first, .picture = &hang->findings->waits };
    canvas.rank_groups = xcalloc(hang->job->rank_count, sizeof *canvas.rank_groups);
    canvas.wait_groups = xcalloc(waits->list.count, sizeof *canvas.wait_groups);
    canvas.set_reaches = xcalloc(waits->set_end - waits->first_set, sizeof *canvas.set_reaches);
    place_ranks(&canvas);
    resolve_sets(&canvas);
    HANG_FOR_EACH_WAIT (wait, hang) {
        bool open = waits_has_open_need(waits, wait);
        WAIT_FOR_EACH_NEED (need, waits, wait)
            if (need->open || !open)
                draw_need(&canvas, wait, need);
    }
    free(canvas.rank_groups);
    free(canvas.wait_groups);
    free(canvas.set_reaches);
    map_free(&canvas.groups);
    map_free(&canvas.edges);
}
