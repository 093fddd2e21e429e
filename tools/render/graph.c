#include "render/graph.h"

#include "base/human.h"
#include "base/map.h"
#include "render/words.h"

#include <stdint.h>
#include <string.h>

#define UNPLACED SIZE_MAX

static const char *state_words(struct arena *arena, const struct wait_group *group)
{
    static const char *const words[] = {
        [STATUS_OUTSIDE] = "outside MPI", [STATUS_INSIDE] = "in MPI",
        [STATUS_POLLING] = "polling",     [STATUS_FINISHED] = "in or past MPI_Finalize",
        [STATUS_DEAD] = "ended",          [STATUS_UNKNOWN] = "no record",
    };
    if (group->call && group->state == STATUS_INSIDE)
        return group->call;
    if (group->call && group->state == STATUS_POLLING)
        return arena_printf(arena, "polling with %s", group->call);
    return words[group->state];
}

static void place_group(struct graph *graph, const struct wait_picture *waits, size_t index,
                        size_t *node_of, size_t limit)
{
    if (node_of[index] != UNPLACED || graph->nodes.count == limit)
        return;
    const struct wait_group *group = &waits->groups.items[index];
    node_of[index] = graph->nodes.count;
    ARRAY_PUSH(&graph->nodes,
               (struct graph_node){
                   .caption = { arena_strdup(&graph->arena,
                                             words_ranks_noun(group->world, &group->ranks).text),
                                state_words(&graph->arena, group), words_place(group->place) },
                   .waits_for = group->waits_for,
                   .blamed = group->blamed,
               });
}

/* One pass over the edges for each node, of which there are few. */
static void place_neighbours(struct graph *graph, const struct wait_picture *waits, size_t *node_of,
                             size_t limit)
{
    for (size_t node = 0; node < graph->nodes.count && graph->nodes.count < limit; node++) {
        for (size_t i = 0; i < waits->edges.count; i++) {
            const struct wait_edge *edge = &waits->edges.items[i];
            if (node_of[edge->to] == node)
                place_group(graph, waits, edge->from, node_of, limit);
            else if (node_of[edge->from] == node)
                place_group(graph, waits, edge->to, node_of, limit);
        }
    }
}

static void place_rest_together(struct graph *graph, const struct wait_picture *waits,
                                size_t *node_of)
{
    size_t groups = 0, ranks = 0;
    for (size_t i = 0; i < waits->groups.count; i++) {
        if (node_of[i] != UNPLACED)
            continue;
        node_of[i] = graph->nodes.count;
        groups++;
        ranks += waits->groups.items[i].ranks.count;
    }
    if (groups > 0)
        ARRAY_PUSH(
            &graph->nodes,
            (struct graph_node){
                .caption = { arena_printf(&graph->arena, "%s other ranks", human_count(ranks).text),
                             arena_printf(&graph->arena, "in %s groups", human_count(groups).text),
                             "" } });
}

static void add_edges(struct graph *graph, const struct wait_picture *waits, const size_t *node_of)
{
    struct map known = { 0 };
    for (size_t i = 0; i < waits->edges.count; i++) {
        struct wait_edge edge = waits->edges.items[i];
        edge.from = node_of[edge.from];
        edge.to = node_of[edge.to];
        edge.label = edge.label ? edge.label : "";
        size_t index = map_number(&known, hash_mix(edge.from, edge.to));
        if (index == graph->edges.count)
            ARRAY_PUSH(&graph->edges, edge);
        struct wait_edge *first = &graph->edges.items[index];
        first->in_cycle |= edge.in_cycle;
        first->any &= edge.any;
        first->matched &= edge.matched;
        if (strcmp(first->label, edge.label) != 0)
            first->label = "several waits";
    }
    map_free(&known);
}

void graph_build(struct graph *graph, const struct wait_picture *waits, size_t limit)
{
    *graph = (struct graph){ 0 };
    size_t count = waits->groups.count;
    size_t *node_of = ARENA_ARRAY(&graph->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        node_of[i] = UNPLACED;
    if (count > limit)
        limit--;
    for (size_t i = 0; i < count; i++)
        if (waits->groups.items[i].blamed)
            place_group(graph, waits, i, node_of, limit);
    place_neighbours(graph, waits, node_of, limit);
    for (size_t i = 0; i < count; i++)
        place_group(graph, waits, i, node_of, limit);
    place_rest_together(graph, waits, node_of);
    add_edges(graph, waits, node_of);
}

void graph_free(struct graph *graph)
{
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->edges);
    arena_free(&graph->arena);
}

const char *graph_edge_label(struct graph *graph, const struct wait_edge *edge)
{
    return arena_printf(&graph->arena, "%s%s%s", edge->label, edge->any ? " (any one)" : "",
                        edge->matched ? " (matched)" : "");
}
