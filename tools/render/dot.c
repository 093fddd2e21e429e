#include "render/render.h"

#include "render/graph.h"
#include "render/sections.h"
#include "render/words.h"

enum { MOST_NODES = 200, LONGEST_LINE = 200 };

/* Graphviz also expands HTML's entities, and sequences such as \N, inside quotes. */
static void add_line(struct strbuf *out, struct arena *arena, const char *text)
{
    for (const char *next = words_shortened(arena, text, LONGEST_LINE); *next; next++) {
        if (*next == '"' || *next == '\\')
            strbuf_add_char(out, '\\');
        strbuf_add_char(out, *next);
        if (*next == '&')
            strbuf_add(out, "amp;");
    }
    if (*text)
        strbuf_add(out, "\\n");
}

static void write_node(struct strbuf *out, struct graph *graph, size_t index)
{
    const struct graph_node *node = &graph->nodes.items[index];
    strbuf_printf(out, "    n%zu [label=\"", index);
    for (int i = 0; i < GRAPH_CAPTION_LINES; i++)
        add_line(out, &graph->arena, node->caption[i]);
    strbuf_printf(out, "\"%s];\n", node->blamed ? ", color=red, fillcolor=mistyrose" : "");
}

static void write_edge(struct strbuf *out, struct graph *graph, const struct wait_edge *edge)
{
    strbuf_printf(out, "    n%zu -> n%zu [label=\" ", edge->from, edge->to);
    add_line(out, &graph->arena, graph_edge_label(graph, edge));
    strbuf_printf(out, "\"%s%s];\n", edge->in_cycle ? ", color=red" : "",
                  edge->any ? ", style=dashed" : "");
}

void render_dot(const struct job *job, const struct findings *findings,
                const struct render_options *options, struct strbuf *out)
{
    struct graph graph;
    graph_build(&graph, &findings->waits, options->all ? findings->waits.groups.count : MOST_NODES);
    struct overview overview = overview_of(job, findings, options);

    strbuf_add(out, "digraph waits {\n    label=\"");
    add_line(out, &graph.arena, overview.headline);
    add_line(out, &graph.arena, overview.cause ? overview.cause->summary : "");
    add_line(out, &graph.arena, graph.edges.count ? "" : "no rank waits for another");
    strbuf_add(out, "\";\n    labelloc=t;\n    fontname=Helvetica;\n"
                    "    node [shape=box, style=\"rounded,filled\", fillcolor=whitesmoke, "
                    "fontname=Helvetica];\n"
                    "    edge [fontname=Helvetica, fontsize=11];\n");
    for (size_t i = 0; i < graph.nodes.count; i++)
        write_node(out, &graph, i);
    for (size_t i = 0; i < graph.edges.count; i++)
        write_edge(out, &graph, &graph.edges.items[i]);
    strbuf_add(out, "}\n");
    graph_free(&graph);
}
