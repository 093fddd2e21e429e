/* The wait-for graph as it is drawn: no more groups than can be read, each with its caption. */
#ifndef MPIWHY_RENDER_GRAPH_H
#define MPIWHY_RENDER_GRAPH_H

#include "model/findings.h"

enum { GRAPH_CAPTION_LINES = 3 };

struct graph_node {
    const char *caption[GRAPH_CAPTION_LINES]; /* the ranks, their state, and the place or "" */
    const char *waits_for;                    /* or NULL */
    bool blamed;
};

struct graph {
    ARRAY(struct graph_node) nodes; /* blamed groups first, then those nearest to them */
    ARRAY(struct wait_edge) edges;  /* at most one from a node to another */
    struct arena arena;
};

/* Past `limit` nodes, the last stands for all the groups that are left. */
void graph_build(struct graph *graph, const struct wait_picture *waits, size_t limit);
void graph_free(struct graph *graph);

/* The edge's label, with what makes it special: "tag 6 (any one)". */
const char *graph_edge_label(struct graph *graph, const struct wait_edge *edge);

#endif
