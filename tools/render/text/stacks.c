#include "render/text/text.h"

#include "base/text.h"

#include <stdint.h>
#include <string.h>

enum {
    LONGEST_LABEL = 80,
    KEPT_OUTER_FRAMES = 2,
    KEPT_INNER_FRAMES = 6,
    MOST_STACKS = 10,
    WIDEST_RANKS = 32
};

struct glyphs {
    const char *branch, *last_branch, *trunk;
};

static const struct glyphs ascii = { "|- ", "`- ", "|  " };
static const struct glyphs unicode = { "├─ ", "└─ ", "│  " };

struct drawing {
    const struct page *page;
    const struct glyphs *glyphs;
    bool whole_chains;
    int top_width; /* of the ranks at the roots, which are aligned across worlds */
    struct strbuf margin;
    struct arena arena;
};

static void write_step(struct drawing *drawing, const char *label, const char *trunk, int column)
{
    const struct page *page = drawing->page;
    if (page_column(page) + 3 + (int)text_width(label) > page_width(page)) {
        page_printf(page, STYLE_PLAIN, "\n%s%s", strbuf_text(&drawing->margin), trunk);
        page_printf(page, STYLE_PLAIN, "%*s", column - page_column(page), "");
    }
    page_printf(page, STYLE_DIM, " " STACK_STEP " ");
    strbuf_add(page->out, label);
}

static void write_chain(struct drawing *drawing, const struct stack_node *node, const char *trunk)
{
    const struct stack_node *end = stack_node_chain_end(node);
    int length = 1;
    for (const struct stack_node *inner = end; inner != node; inner = inner->parent)
        length++;
    int skipped = drawing->whole_chains ? 0 : length - KEPT_OUTER_FRAMES - KEPT_INNER_FRAMES;
    int column = page_column(drawing->page);

    for (int i = 0; i < length; i++) {
        const char *name = drawing->whole_chains
                               ? node->label
                               : words_shortened(&drawing->arena, node->label, LONGEST_LABEL);
        const char *label =
            arena_printf(&drawing->arena, "%s%s", name, node->recursive ? " (recursive)" : "");
        if (i == 0)
            strbuf_add(drawing->page->out, label);
        else if (skipped < 2 || i < KEPT_OUTER_FRAMES || i >= KEPT_OUTER_FRAMES + skipped)
            write_step(drawing, label, trunk, column);
        else if (i == KEPT_OUTER_FRAMES)
            write_step(drawing, arena_printf(&drawing->arena, "(%d frames)", skipped), trunk,
                       column);
        if (node != end)
            node = node->children.items[0];
    }
    strbuf_add_char(drawing->page->out, '\n');
}

static int ranks_width(const struct stack_node *parent)
{
    size_t widest = 0;
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct stack_node *child = parent->children.items[i];
        size_t width = child->shown ? strlen(words_ranks(child->world, &child->ranks).text) : 0;
        if (width > widest && width <= WIDEST_RANKS)
            widest = width;
    }
    return (int)widest;
}

static void write_children(struct drawing *drawing, const struct stack_node *parent);

static void write_branch(struct drawing *drawing, const struct stack_node *node, int width,
                         bool last)
{
    const struct glyphs *glyphs = drawing->glyphs;
    const struct stack_node *end = stack_node_chain_end(node);
    bool top = !node->parent->parent;
    size_t margin = drawing->margin.length;

    strbuf_add(drawing->page->out, strbuf_text(&drawing->margin));
    if (!top) {
        strbuf_add(drawing->page->out, last ? glyphs->last_branch : glyphs->branch);
        strbuf_add(&drawing->margin, last ? "   " : glyphs->trunk);
    }
    page_printf(drawing->page, STYLE_BOLD, "%-*s  ", width,
                words_ranks(node->world, &node->ranks).text);
    write_chain(drawing, node, end->children.count ? glyphs->trunk : "");
    write_children(drawing, end);
    strbuf_truncate(&drawing->margin, margin);
}

static void write_children(struct drawing *drawing, const struct stack_node *parent)
{
    struct rankset hidden = { 0 };
    stack_node_hidden_ranks(parent, &hidden);
    int width = parent->parent ? ranks_width(parent) : drawing->top_width;
    size_t end = parent->children.count;
    while (end > 0 && !parent->children.items[end - 1]->shown)
        end--;
    for (size_t i = 0; i < end; i++)
        if (parent->children.items[i]->shown)
            write_branch(drawing, parent->children.items[i], width, i + 1 == end && !hidden.count);
    if (hidden.count)
        page_printf(drawing->page, STYLE_PLAIN, "%s%s%-*s  (other stacks)\n",
                    strbuf_text(&drawing->margin),
                    parent->parent ? drawing->glyphs->last_branch : "", width,
                    words_ranks(parent->world, &hidden).text);
    rankset_free(&hidden);
}

static void write_tree(const struct page *page, const struct stack_tree *tree)
{
    struct drawing drawing = {
        .page = page,
        .glyphs = page->options->unicode ? &unicode : &ascii,
        .whole_chains = page->options->all || page->options->all_frames,
    };
    strbuf_add(&drawing.margin, "  ");
    page_heading(page, "stacks");
    for (size_t i = 0; i < tree->roots.count; i++) {
        int width = ranks_width(tree->roots.items[i]);
        drawing.top_width = width > drawing.top_width ? width : drawing.top_width;
    }
    for (size_t i = 0; i < tree->roots.count; i++)
        write_children(&drawing, tree->roots.items[i]);
    strbuf_free(&drawing.margin);
    arena_free(&drawing.arena);
}

void text_stacks(const struct page *page, const struct job *job, const struct finding *cause,
                 int room)
{
    const struct render_options *options = page->options;
    struct stack_tree tree;
    stack_tree_build(&tree, job, options->ranks, options->all_frames);
    size_t start = page->out->length, limit = options->all ? SIZE_MAX : MOST_STACKS;
    int first_line = page_lines(page);
    for (; limit > 0 && tree.nodes.count > tree.roots.count;
         limit = limit > 1 ? (limit + 1) / 2 : 0) {
        stack_tree_choose(&tree, limit, cause);
        write_tree(page, &tree);
        if (options->all || options->all_frames || page_lines(page) - first_line <= room)
            break;
        strbuf_truncate(page->out, start);
    }
    stack_tree_free(&tree);
}
