/* The boxes stand in one column, so none can cover another whatever the graph. Neighbours are
 * joined by straight arrows; other arrows go round, on the right if down and on the left if up. */
#include "render/html/html.h"

#include "render/graph.h"

#include <stdlib.h>

enum {
    MOST_NODES = 12,
    WIDTH = 1000,
    BOX_WIDTH = 400,
    BOX_LEFT = (WIDTH - BOX_WIDTH) / 2,
    BOX_RIGHT = BOX_LEFT + BOX_WIDTH,
    BOX_HEIGHT = 72,
    PITCH = 124,
    MARGIN = 4,
    LINE_HEIGHT = 19,
    CAPTION_CHARACTERS = 48,
    LABEL_CHARACTERS = 28,
    BULGE = 48,
    BULGE_PER_BOX = 12,
};

/* Those who wait are above those they wait for, and the blamed at the bottom. */
static int box_top(const struct graph *graph, size_t node)
{
    return MARGIN + (int)(graph->nodes.count - 1 - node) * PITCH;
}

static void draw_node(struct strbuf *out, struct graph *graph, size_t index)
{
    static const char *const classes[GRAPH_CAPTION_LINES] = { "ranks", "call", "place" };
    const struct graph_node *node = &graph->nodes.items[index];
    int top = box_top(graph, index);
    markup(out, "<g class='node%s'><title>%s: %s\n%s\n%s%s</title>", node->blamed ? " blamed" : "",
           node->caption[0], node->caption[1], node->caption[2],
           node->waits_for ? "waits for " : "", node->waits_for ? node->waits_for : "");
    markup(out, "<rect x=%d y=%d width=%d height=%d rx=8 />", BOX_LEFT, top, BOX_WIDTH, BOX_HEIGHT);
    int baseline = top + LINE_HEIGHT + (*node->caption[2] ? 3 : 12);
    for (int i = 0; i < GRAPH_CAPTION_LINES; i++)
        markup(out, "<text class=%s x=%d y=%d>%s</text>", classes[i], WIDTH / 2,
               baseline + i * LINE_HEIGHT,
               words_shortened(&graph->arena, node->caption[i], CAPTION_CHARACTERS));
    markup(out, "</g>\n");
}

struct label_place {
    int x, y;
    bool rightwards;
};

static struct label_place trace_straight(struct strbuf *out, int from_top, int to_top)
{
    bool down = to_top > from_top;
    int x = WIDTH / 2 + (down ? 16 : -16);
    int start = down ? from_top + BOX_HEIGHT : from_top;
    int end = down ? to_top : to_top + BOX_HEIGHT;
    markup(out, "M%d %dV%d", x, start, end);
    return (struct label_place){ x, (start + end) / 2, down };
}

static struct label_place trace_curve(struct strbuf *out, int from_top, int to_top)
{
    bool down = to_top >= from_top;
    int side = down ? BOX_RIGHT : BOX_LEFT;
    int bulge = (BULGE + abs(to_top - from_top) / PITCH * BULGE_PER_BOX) * (down ? 1 : -1);
    int apart = from_top == to_top ? -14 : down ? 26 : -26;
    int start = from_top + BOX_HEIGHT / 2 + apart;
    int end = to_top + BOX_HEIGHT / 2 - apart;
    markup(out, "M%d %dC%d %d %d %d %d %d", side, start, side + bulge, start, side + bulge, end,
           side, end);
    /* Halfway along an arrow that spans an even number of gaps is where a box has its own loop. */
    int shift = from_top != to_top && abs(to_top - from_top) / PITCH % 2 == 0 ? LINE_HEIGHT : 0;
    return (struct label_place){ side + bulge * 3 / 4, (start + end) / 2 + shift, down };
}

static void draw_edge(struct strbuf *out, struct graph *graph, const struct wait_edge *edge)
{
    int from = box_top(graph, edge->from), to = box_top(graph, edge->to);
    const char *label = graph_edge_label(graph, edge);
    markup(out, "<g class='edge%s%s'><title>%s</title><path d='", edge->in_cycle ? " cycle" : "",
           edge->any ? " any" : "", label);
    struct label_place place =
        abs(to - from) == PITCH ? trace_straight(out, from, to) : trace_curve(out, from, to);
    markup(out, "' marker-end='url(#%s)'/><text x=%d y=%d text-anchor=%s>%s</text></g>\n",
           edge->in_cycle ? "cycle-head" : "head", place.x + (place.rightwards ? 8 : -8),
           place.y + 4, place.rightwards ? "start" : "end",
           words_shortened(&graph->arena, label, LABEL_CHARACTERS));
}

static void define_arrowhead(struct strbuf *out, const char *id)
{
    markup(out,
           "<marker id=%s viewBox='0 0 10 10' refX=9 refY=5 markerWidth=6 markerHeight=6 "
           "orient=auto><path d='M0 0L10 5L0 10z'/></marker>",
           id);
}

void html_graph(struct strbuf *out, const struct wait_picture *waits)
{
    if (waits->edges.count == 0)
        return;
    struct graph graph;
    graph_build(&graph, waits, MOST_NODES);
    markup_section(out, "waits", "Who waits for whom",
                   "An arrow leads from the ranks that wait to the ranks that they wait for. Red "
                   "boxes are the ranks to look at, and red arrows form a cycle.");
    markup(out, "<svg class=graph viewBox='0 0 %d %d' role=img aria-label='The wait-for graph'>",
           WIDTH, box_top(&graph, 0) + BOX_HEIGHT + MARGIN);
    define_arrowhead(out, "head");
    define_arrowhead(out, "cycle-head");
    for (size_t i = 0; i < graph.nodes.count; i++)
        draw_node(out, &graph, i);
    for (size_t i = 0; i < graph.edges.count; i++)
        draw_edge(out, &graph, &graph.edges.items[i]);
    markup(out, "</svg></section>\n");
    graph_free(&graph);
}
