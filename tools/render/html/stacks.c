#include "render/html/html.h"

enum { MOST_STACKS = 40, LONGEST_LABEL = 160 };

static void write_children(struct strbuf *out, const struct stack_node *parent,
                           struct arena *arena);

static void write_branch(struct strbuf *out, const struct stack_node *node, struct arena *arena)
{
    const struct stack_node *end = stack_node_chain_end(node);
    markup(out, end->children.count ? "<details open><summary>" : "<div class=leaf>");
    markup(out, "<b>%s</b> <code>", words_ranks(node->world, &node->ranks).text);
    for (;; node = node->children.items[0]) {
        markup(out, "<span>%s%s</span>", words_shortened(arena, node->label, LONGEST_LABEL),
               node->recursive ? " (recursive)" : "");
        if (node == end)
            break;
        markup(out, " › ");
    }
    markup(out, "</code>");
    if (end->children.count == 0) {
        markup(out, "</div>\n");
        return;
    }
    markup(out, "</summary>\n");
    write_children(out, end, arena);
    markup(out, "</details>\n");
}

static void write_children(struct strbuf *out, const struct stack_node *parent, struct arena *arena)
{
    for (size_t i = 0; i < parent->children.count; i++)
        if (parent->children.items[i]->shown)
            write_branch(out, parent->children.items[i], arena);
    struct rankset hidden = { 0 };
    stack_node_hidden_ranks(parent, &hidden);
    if (hidden.count)
        markup(out, "<div class=leaf><b>%s</b> other stacks</div>\n",
               words_ranks(parent->world, &hidden).text);
    rankset_free(&hidden);
}

/* Frees the tree. */
static void write_tree(struct strbuf *out, struct stack_tree *tree, const struct finding *cause)
{
    stack_tree_choose(tree, MOST_STACKS, cause);
    markup(out, "<div class=tree>\n");
    for (size_t i = 0; i < tree->roots.count; i++)
        write_children(out, tree->roots.items[i], &tree->arena);
    markup(out, "</div>\n");
    stack_tree_free(tree);
}

void html_stacks(struct strbuf *out, const struct job *job, const struct rankset *only,
                 const struct finding *cause)
{
    struct stack_tree folded, whole;
    stack_tree_build(&whole, job, only, true);
    if (whole.roots.count == 0)
        return;
    stack_tree_build(&folded, job, only, false);
    markup_section(out, "stacks", "Stacks", "Outermost call first. Click a line to fold it.");
    write_tree(out, &folded, cause);
    markup(out, "<details id=all-frames><summary>With all threads, and the frames inside MPI and "
                "the system's libraries</summary>\n");
    write_tree(out, &whole, cause);
    markup(out, "</details></section>\n");
}
