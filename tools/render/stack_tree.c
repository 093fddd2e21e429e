#include "render/stack_tree.h"

#include "base/text.h"
#include "model/events.h"
#include "render/choice.h"

#include <string.h>

enum { OFFSETS_SHOWN = 2 };

struct stack_sample {
    int world, rank;
    const struct stack *stack;
    const char *call; /* the MPI call that the thread is in, or NULL */
    bool main_thread;
};

static struct stack_node *add_node(struct stack_tree *tree, struct stack_node *parent, int world)
{
    struct stack_node *node = ARENA_NEW(&tree->arena, struct stack_node);
    node->parent = parent;
    node->world = world;
    ARRAY_PUSH(&tree->nodes, node);
    if (parent)
        ARRAY_PUSH(&parent->children, node);
    else
        ARRAY_PUSH(&tree->roots, node);
    return node;
}

static struct stack_node *root_of(struct stack_tree *tree, int world)
{
    struct stack_node *last = tree->roots.count ? tree->roots.items[tree->roots.count - 1] : NULL;
    return last && last->world == world ? last : add_node(tree, NULL, world);
}

static struct stack_node *descend(struct stack_tree *tree, struct stack_node *parent,
                                  const char *label, const struct place *place)
{
    if (parent->label && strcmp(parent->label, label) == 0) {
        parent->recursive |= place && place->line;
        return parent;
    }
    void **slot = map_slot(&tree->by_label, hash_text((uintptr_t)parent, label));
    if (!*slot) {
        struct stack_node *node = add_node(tree, parent, parent->world);
        node->label = arena_strdup(&tree->arena, label);
        node->place = place;
        *slot = node;
    }
    return *slot;
}

/* Outside the user's code the offset is left out, or ranks that spin in one loop would all differ.
 * So it is where a name will do. `terse` frames without a name become one, named for their binary.
 */
static void format_frame(const struct place *place, bool all_frames, bool terse,
                         struct strbuf *label)
{
    bool exact = all_frames ? place->owner == OWNER_USER || place->line
                            : place->owner == OWNER_USER && place->line;
    if (exact && place->function && place->line)
        strbuf_printf(label, "%s at ", place->function);
    if (terse && !place->function && !place->line && place->object)
        strbuf_add(label, text_basename(place->object));
    else if (exact || !place->function)
        strbuf_add(label, place_text_short(place));
    else if (all_frames && place->object)
        strbuf_printf(label, "%s in %s", place->function, text_basename(place->object));
    else
        strbuf_add(label, place->function + (place->owner == OWNER_USER || all_frames
                                                 ? 0
                                                 : strspn(place->function, "_")));
}

static struct stack_node *descend_frame(struct stack_tree *tree, struct stack_node *parent,
                                        const struct place *place, bool terse)
{
    void **slot = map_slot(&tree->by_place, hash_mix((uintptr_t)parent + terse, (uintptr_t)place));
    if (!*slot) {
        struct strbuf label = { 0 };
        format_frame(place, tree->all_frames, terse, &label);
        *slot = descend(tree, parent, strbuf_text(&label), place);
        strbuf_free(&label);
    }
    return *slot;
}

/* How many of the innermost frames are not the user's. */
static size_t foreign_depth(const struct stack *stack)
{
    size_t depth = 0;
    while (depth < stack->depth && stack->frames[depth]->owner != OWNER_USER)
        depth++;
    return depth;
}

/* The outermost of the first `depth` frames that has a name: "sleep", not what sleep calls. */
static const struct place *entry_point(const struct stack *stack, size_t depth)
{
    while (depth-- > 0)
        if (stack->frames[depth]->function && stack->frames[depth]->owner != OWNER_MPIWHY)
            return stack->frames[depth];
    return NULL;
}

static const struct place *innermost_named(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->function)
            return stack->frames[i];
    return NULL;
}

static struct stack_node *insert_folded(struct stack_tree *tree, struct stack_node *top,
                                        const struct stack_sample *sample)
{
    const struct stack *stack = sample->stack;
    struct stack_node *node = top;
    size_t left = 0;
    for (size_t i = stack->site; i < stack->depth; i++)
        left += stack->own[i];
    for (size_t i = stack->depth; i-- > stack->site;)
        if (stack->own[i])
            node = descend_frame(tree, node, stack->frames[i], left-- > OFFSETS_SHOWN);
    const char *way = stack_way(&tree->arena, stack, NULL);
    if (*way)
        node = descend(tree, node, way, NULL);
    if (sample->call)
        return descend(tree, node, sample->call, NULL);
    const struct place *last =
        node == top ? innermost_named(stack) : entry_point(stack, foreign_depth(stack));
    return last ? descend_frame(tree, node, last, false) : node;
}

static struct stack_node *insert(struct stack_tree *tree, const struct stack_sample *sample)
{
    struct stack_node *node = root_of(tree, sample->world);
    if (!sample->main_thread)
        node = descend(tree, node, "another thread", NULL);
    if (!tree->all_frames)
        return insert_folded(tree, node, sample);
    for (size_t i = sample->stack->depth; i-- > 0;)
        node = descend_frame(tree, node, sample->stack->frames[i], false);
    return node;
}

static void add_sample(struct stack_tree *tree, const struct stack_sample *sample)
{
    if (!sample->stack || sample->stack->depth == 0)
        return;
    if (!tree->all_frames && !sample->main_thread && !sample->call &&
        foreign_depth(sample->stack) == sample->stack->depth)
        return;

    uint64_t key = hash_mix(hash_mix((uintptr_t)sample->stack, (uintptr_t)sample->call),
                            2 * (uint64_t)sample->world + sample->main_thread);
    void **slot = map_slot(&tree->by_stack, key);
    if (!*slot)
        *slot = insert(tree, sample);
    struct stack_node *node = *slot;
    rankset_add(&node->innermost, sample->rank);
    for (; node; node = node->parent)
        rankset_add(&node->ranks, sample->rank);
}

static const char *call_of(const struct rank *rank, uint32_t tid)
{
    const struct rank_thread *thread = rank_find_thread(rank, tid);
    return thread && status_is_waiting(thread->status) ? call_name(thread_call(thread)->call)
                                                       : NULL;
}

static void add_rank(struct stack_tree *tree, const struct rank *rank)
{
    struct stack_sample sample = { rank->world->index, rank->number, rank_end_stack(rank),
                                   call_of(rank, (uint32_t)rank->end->tid),
                                   rank->end->flags & STATE_END_MAIN_THREAD };
    uint32_t ended = sample.stack ? (uint32_t)rank->end->tid : 0;
    /* After a return from main, or the end of a script, no code of the program's is left. */
    if (tree->all_frames || rank->end->how == STATE_END_FAULT ||
        rank->end->how == STATE_END_SIGNAL || sample.call || stack_user_place(sample.stack))
        add_sample(tree, &sample);
    for (size_t i = 0; i < rank->stack_count; i++) {
        const struct rank_stack *thread = &rank->stacks[i];
        sample.stack = thread->stack;
        sample.call = call_of(rank, thread->tid);
        sample.main_thread = thread->flags & STATE_STACK_MAIN;
        if (thread->tid != ended)
            add_sample(tree, &sample);
    }
}

void stack_tree_build(struct stack_tree *tree, const struct job *job, const struct rankset *only,
                      bool all_frames)
{
    *tree = (struct stack_tree){ .all_frames = all_frames };
    JOB_FOR_EACH_RANK_IN (rank, job, only)
        add_rank(tree, rank);
}

bool stack_tree_takes(const struct rank *rank, const struct stack *stack)
{
    for (size_t i = 0; i < rank->stack_count; i++)
        if (stacks_read_alike(rank->stacks[i].stack, stack))
            return true;
    return stacks_read_alike(rank_end_stack(rank), stack);
}

void stack_tree_choose(struct stack_tree *tree, size_t limit, const struct finding *cause)
{
    ARRAY(struct choice) choices = { 0 };
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct stack_node *node = tree->nodes.items[i];
        node->shown = false;
        if (node->innermost.count > 0)
            ARRAY_PUSH(&choices, (struct choice){
                                     &node->shown, node->innermost.count,
                                     choice_is_blamed(cause, node->world, &node->innermost), i });
    }
    choice_make(choices.items, choices.count, limit);
    ARRAY_FREE(&choices);
    for (size_t i = tree->nodes.count; i-- > 0;)
        if (tree->nodes.items[i]->shown && tree->nodes.items[i]->parent)
            tree->nodes.items[i]->parent->shown = true;
}

const struct stack_node *stack_node_chain_end(const struct stack_node *node)
{
    while (node->children.count == 1 && node->innermost.count == 0)
        node = node->children.items[0];
    return node;
}

void stack_node_hidden_ranks(const struct stack_node *node, struct rankset *ranks)
{
    ARRAY(int) hidden = { 0 };
    for (size_t i = 0; i < node->children.count; i++) {
        const struct stack_node *child = node->children.items[i];
        if (!child->shown)
            RANKSET_FOR_EACH (rank, &child->ranks)
                ARRAY_PUSH(&hidden, rank);
    }
    rankset_add_many(ranks, hidden.items, hidden.count);
    ARRAY_FREE(&hidden);
}

void stack_tree_free(struct stack_tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct stack_node *node = tree->nodes.items[i];
        rankset_free(&node->ranks);
        rankset_free(&node->innermost);
        ARRAY_FREE(&node->children);
    }
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->roots);
    map_free(&tree->by_label);
    map_free(&tree->by_place);
    map_free(&tree->by_stack);
    arena_free(&tree->arena);
}
