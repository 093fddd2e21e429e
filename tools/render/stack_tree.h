/* The stacks of many ranks, merged from the outermost frame inwards. */
#ifndef MPIWHY_RENDER_STACK_TREE_H
#define MPIWHY_RENDER_STACK_TREE_H

#include "base/array.h"
#include "base/map.h"
#include "base/rankset.h"
#include "model/findings.h"
#include "model/status.h"

struct stack_node {
    const char *label;         /* "energy at forces.c:88", "MPI_Allreduce"; NULL at a root */
    const struct place *place; /* NULL for an MPI call, a thread or a root */
    struct rankset ranks;      /* that have this frame */
    struct rankset innermost;  /* ... and none below it */
    int world;
    bool recursive; /* it stands for several equal frames in a row */
    bool shown;     /* see stack_tree_choose */
    struct stack_node *parent;
    ARRAY(struct stack_node *) children; /* in the order first seen */
};

struct stack_tree {
    bool all_frames;
    ARRAY(struct stack_node *) roots; /* one for each world that has a stack */
    ARRAY(struct stack_node *) nodes; /* all, parents first */
    struct map by_label;              /* the children of all nodes */
    struct map by_place, by_stack;    /* short cuts, so that a frame is put into words once */
    struct arena arena;
};

/* Of the ranks in `only`, or with NULL of all. Without `all_frames` it keeps the user's own frames
 * and the call that left them, and drops other threads that never run the user's code. */
void stack_tree_build(struct stack_tree *tree, const struct job *job, const struct rankset *only,
                      bool all_frames);

/* Whether the tree has such a stack for this rank. */
bool stack_tree_takes(const struct rank *rank, const struct stack *stack);

/* Marks at most `limit` whole stacks as shown, as choice.h says. `cause` may be NULL. */
void stack_tree_choose(struct stack_tree *tree, size_t limit, const struct finding *cause);

/* The last node of the chain that starts at `node` and that no rank leaves. */
const struct stack_node *stack_node_chain_end(const struct stack_node *node);

/* Collects the ranks below those children of `node` that are not shown. */
void stack_node_hidden_ranks(const struct stack_node *node, struct rankset *ranks);

void stack_tree_free(struct stack_tree *tree);

#endif
