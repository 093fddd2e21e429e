/* A wait-for graph with AND and OR nodes. It knows nothing of MPI. Solving takes time linear in the
 * nodes and edges, and uses no recursion. A zeroed struct is an empty graph. */
#ifndef MPIWHY_DIAGNOSE_WAITS_DIGRAPH_H
#define MPIWHY_DIAGNOSE_WAITS_DIGRAPH_H

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_NODE UINT32_MAX

enum gate {
    GATE_ALL, /* free once all its targets are: with none, from the start */
    GATE_ANY, /* free once one of its targets is: with none, never */
};

struct digraph_edge {
    uint32_t from, to;
    bool guard; /* it can free `from`, but is no part of a cycle */
};

struct digraph_node {
    uint32_t first_target, target_count;
    uint32_t component; /* strongly connected, among the stuck; named by one of its nodes */
    uint8_t gate;
    bool stuck;
    bool at_end; /* its component waits for no other that is stuck */
};

struct digraph {
    ARRAY(struct digraph_node) nodes;
    ARRAY(struct digraph_edge) edges;
    uint32_t *targets;
};

uint32_t digraph_add_node(struct digraph *graph, enum gate gate);
void digraph_add_edge(struct digraph *graph, uint32_t from, uint32_t to);
void digraph_add_guard(struct digraph *graph, uint32_t from, uint32_t to);

/* Fills in every node. Gates and edges may be changed, and the graph solved again. */
void digraph_solve(struct digraph *graph);

/* After solving: the node's `target_count` targets, guards left out, in the order added. */
const uint32_t *digraph_targets(const struct digraph *graph, uint32_t node);

void digraph_free(struct digraph *graph);

#endif
