#include "diagnose/waits/digraph.h"

#include "base/alloc.h"

uint32_t digraph_add_node(struct digraph *graph, enum gate gate)
{
    ARRAY_PUSH(&graph->nodes, (struct digraph_node){ .gate = (uint8_t)gate });
    return (uint32_t)graph->nodes.count - 1;
}

void digraph_add_edge(struct digraph *graph, uint32_t from, uint32_t to)
{
    ARRAY_PUSH(&graph->edges, (struct digraph_edge){ from, to, false });
}

void digraph_add_guard(struct digraph *graph, uint32_t from, uint32_t to)
{
    ARRAY_PUSH(&graph->edges, (struct digraph_edge){ from, to, true });
}

const uint32_t *digraph_targets(const struct digraph *graph, uint32_t node)
{
    return graph->targets + graph->nodes.items[node].first_target;
}

static void index_targets(struct digraph *graph)
{
    struct digraph_node *nodes = graph->nodes.items;
    const struct digraph_edge *edges = graph->edges.items;
    for (size_t i = 0; i < graph->nodes.count; i++)
        nodes[i] = (struct digraph_node){ .gate = nodes[i].gate, .component = NO_NODE };
    for (size_t i = 0; i < graph->edges.count; i++)
        nodes[edges[i].from].target_count += !edges[i].guard;

    uint32_t total = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        nodes[i].first_target = total;
        total += nodes[i].target_count;
        nodes[i].target_count = 0;
    }
    free(graph->targets);
    graph->targets = xcalloc(total + 1, sizeof *graph->targets);
    for (size_t i = 0; i < graph->edges.count; i++) {
        struct digraph_node *from = &nodes[edges[i].from];
        if (!edges[i].guard)
            graph->targets[from->first_target + from->target_count++] = edges[i].to;
    }
}

static void mark_stuck(struct digraph *graph)
{
    size_t count = graph->nodes.count;
    struct digraph_node *nodes = graph->nodes.items;
    const struct digraph_edge *edges = graph->edges.items;
    uint32_t *missing = xcalloc(count, sizeof *missing);
    uint32_t *freed = xcalloc(count, sizeof *freed);
    /* The edges into each node, as lists of edge numbers that count from 1. */
    uint32_t *first_in = xcalloc(count, sizeof *first_in);
    uint32_t *next_in = xcalloc(graph->edges.count + 1, sizeof *next_in);
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        missing[edges[i].from]++;
        next_in[i + 1] = first_in[edges[i].to];
        first_in[edges[i].to] = i + 1;
    }

    size_t pending = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i].gate == GATE_ANY)
            missing[i] = 1;
        nodes[i].stuck = missing[i] > 0;
        if (!nodes[i].stuck)
            freed[pending++] = i;
    }
    while (pending > 0)
        for (uint32_t edge = first_in[freed[--pending]]; edge; edge = next_in[edge]) {
            uint32_t waiter = edges[edge - 1].from;
            if (nodes[waiter].stuck && --missing[waiter] == 0) {
                nodes[waiter].stuck = false;
                freed[pending++] = waiter;
            }
        }
    free(missing);
    free(freed);
    free(first_in);
    free(next_in);
}

/* Tarjan's algorithm, with the path kept in an array. */
struct visit {
    uint32_t order, low, targets_seen;
};

struct search {
    struct digraph *graph;
    struct visit *visits;
    uint32_t visited;
    ARRAY(uint32_t) path, open;
};

static void enter(struct search *search, uint32_t node)
{
    search->visited++;
    search->visits[node] = (struct visit){ search->visited, search->visited, 0 };
    ARRAY_PUSH(&search->path, node);
    ARRAY_PUSH(&search->open, node);
}

static void lower(struct visit *visit, uint32_t low)
{
    if (low < visit->low)
        visit->low = low;
}

static void leave(struct search *search, uint32_t node)
{
    const struct visit *visit = &search->visits[node];
    if (--search->path.count > 0)
        lower(&search->visits[search->path.items[search->path.count - 1]], visit->low);
    if (visit->low != visit->order)
        return;
    struct digraph_node *nodes = search->graph->nodes.items;
    while (nodes[node].component == NO_NODE)
        nodes[search->open.items[--search->open.count]].component = node;
}

static void search_from(struct search *search, uint32_t start)
{
    const struct digraph_node *nodes = search->graph->nodes.items;
    enter(search, start);
    while (search->path.count > 0) {
        uint32_t node = search->path.items[search->path.count - 1];
        struct visit *visit = &search->visits[node];
        if (visit->targets_seen == nodes[node].target_count) {
            leave(search, node);
            continue;
        }
        uint32_t target = digraph_targets(search->graph, node)[visit->targets_seen++];
        if (!nodes[target].stuck || nodes[target].component != NO_NODE)
            continue;
        if (search->visits[target].order)
            lower(visit, search->visits[target].order);
        else
            enter(search, target);
    }
}

static void find_components(struct digraph *graph)
{
    struct search search = { .graph = graph };
    search.visits = xcalloc(graph->nodes.count, sizeof *search.visits);
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i].stuck && !search.visits[i].order)
            search_from(&search, i);
    free(search.visits);
    ARRAY_FREE(&search.path);
    ARRAY_FREE(&search.open);
}

static void mark_ends(struct digraph *graph)
{
    struct digraph_node *nodes = graph->nodes.items;
    for (size_t i = 0; i < graph->nodes.count; i++)
        nodes[i].at_end = nodes[i].stuck;
    for (size_t i = 0; i < graph->edges.count; i++) {
        const struct digraph_edge *edge = &graph->edges.items[i];
        const struct digraph_node *from = &nodes[edge->from], *to = &nodes[edge->to];
        if (!edge->guard && from->stuck && to->stuck && from->component != to->component)
            nodes[from->component].at_end = false;
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (nodes[i].stuck)
            nodes[i].at_end = nodes[nodes[i].component].at_end;
}

void digraph_solve(struct digraph *graph)
{
    index_targets(graph);
    mark_stuck(graph);
    find_components(graph);
    mark_ends(graph);
}

void digraph_free(struct digraph *graph)
{
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->edges);
    free(graph->targets);
    graph->targets = NULL;
}
