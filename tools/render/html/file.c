#include "render/html/html.h"

enum { MOST_ROWS = 24, COLUMNS = 500, MOST_LISTED = 8, STATES = EXTENT_GAP + 1 };

static const char *const state_classes[STATES] = { "written", "lost", "overlap", "gap" };
static const char *const state_words[STATES] = { "written", "lost", "written twice",
                                                 "written by nobody" };

/* One rank, or neighbouring ranks when there are many. Extents are rounded outwards to columns, so
 * that one lost byte shows and any number of extents takes bounded room. */
struct row {
    struct rankset ranks;
    bool columns[STATES][COLUMNS];
};

static uint64_t extent_end(const struct finding_extent *extent)
{
    uint64_t room = UINT64_MAX - extent->first;
    return extent->first + (extent->length < room ? extent->length : room);
}

static void paint(struct row *row, const struct finding_extent *extent, uint64_t size)
{
    if (extent->length == 0)
        return;
    double scale = COLUMNS / (double)size;
    int first = (int)((double)extent->first * scale);
    int last = (int)((double)(extent_end(extent) - 1) * scale);
    for (int column = first < COLUMNS ? first : COLUMNS - 1; column <= last && column < COLUMNS;
         column++)
        row->columns[extent->state][column] = true;
}

static void draw_row(struct strbuf *out, const struct row *row, const char *label)
{
    markup(out, "<div class=label>%s</div><svg viewBox='0 0 %d 1' preserveAspectRatio=none>", label,
           COLUMNS);
    for (int state = 0; state < STATES; state++) {
        markup(out, "<path class=%s d='", state_classes[state]);
        for (int column = 0; column < COLUMNS; column++) {
            int start = column;
            while (column < COLUMNS && row->columns[state][column])
                column++;
            if (column > start)
                markup(out, "M%d 0H%dV1H%dz", start, column, start);
        }
        markup(out, "'/>");
    }
    markup(out, "</svg>\n");
}

/* Returns the number of rows, not counting the one for gaps at rows[MOST_ROWS]. */
static size_t share_out_ranks(const struct finding_file *file, struct row *rows)
{
    ARRAY(int) listed = { 0 };
    for (size_t i = 0; i < file->extents.count; i++)
        if (file->extents.items[i].rank >= 0)
            ARRAY_PUSH(&listed, file->extents.items[i].rank);
    struct rankset ranks = { 0 };
    rankset_add_many(&ranks, listed.items, listed.count);
    size_t per_row = (ranks.count + MOST_ROWS - 1) / MOST_ROWS, placed = 0;
    RANKSET_FOR_EACH (rank, &ranks)
        rankset_add(&rows[placed++ / per_row].ranks, rank);
    ARRAY_FREE(&listed);
    rankset_free(&ranks);
    return placed ? (placed - 1) / per_row + 1 : 0;
}

static void draw_rows(struct strbuf *out, const struct finding *finding, uint64_t size)
{
    const struct finding_file *file = &finding->file;
    struct arena arena = { 0 };
    struct row *rows = ARENA_ARRAY(&arena, struct row, MOST_ROWS + 1);
    size_t count = share_out_ranks(file, rows);
    bool gaps = false;
    for (size_t i = 0; i < file->extents.count; i++) {
        const struct finding_extent *extent = &file->extents.items[i];
        size_t row = extent->rank < 0 ? MOST_ROWS : 0;
        while (row < MOST_ROWS && !rankset_has(&rows[row].ranks, extent->rank))
            row++;
        gaps |= row == MOST_ROWS;
        paint(&rows[row], extent, size);
    }
    for (size_t i = 0; i < count; i++) {
        draw_row(out, &rows[i], words_ranks_noun(finding->world, &rows[i].ranks).text);
        rankset_free(&rows[i].ranks);
    }
    if (gaps)
        draw_row(out, &rows[MOST_ROWS], "no rank");
    arena_free(&arena);
}

static void list_faults(struct strbuf *out, const struct finding_file *file)
{
    struct table table = { .heading = "rank\tfirst byte\tlast byte\tbytes\t", .numeric = 0xf };
    size_t faults = 0;
    for (size_t i = 0; i < file->extents.count; i++) {
        const struct finding_extent *extent = &file->extents.items[i];
        if (extent->state == EXTENT_WRITTEN || extent->length == 0 || ++faults > MOST_LISTED)
            continue;
        table_row(&table, "%s\t%s\t%s\t%s\t%s",
                  extent->rank < 0 ? "" : human_count((uint64_t)extent->rank).text,
                  human_count(extent->first).text, human_count(extent_end(extent) - 1).text,
                  human_count(extent->length).text, state_words[extent->state]);
    }
    if (faults > MOST_LISTED)
        table_row(&table, "and %s more ranges", human_count(faults - MOST_LISTED).text);
    markup_table(out, &table);
}

void html_file(struct strbuf *out, const struct finding *finding)
{
    const struct finding_file *file = &finding->file;
    if (!file->path || file->extents.count == 0)
        return;
    uint64_t size = file->size ? file->size : 1;
    bool has_state[STATES] = { false };
    for (size_t i = 0; i < file->extents.count; i++) {
        const struct finding_extent *extent = &file->extents.items[i];
        size = extent_end(extent) > size ? extent_end(extent) : size;
        has_state[extent->state] = true;
    }
    markup(out, "<figure class=file><figcaption><code>%s</code>", file->path);
    for (int state = 0; state < STATES; state++)
        if (has_state[state])
            markup(out, " <span class=key><i class=%s></i>%s</span>", state_classes[state],
                   state_words[state]);
    markup(out, "</figcaption><div class=rows>\n");
    draw_rows(out, finding, size);
    markup(out,
           "<div></div><div class=axis><span>0</span><span>%s</span><span>%s</span></div></div>",
           human_bytes(size / 2).text, human_bytes(size).text);
    list_faults(out, file);
    markup(out, "</figure>\n");
}
