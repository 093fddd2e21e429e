#include "render/text/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    NARROWEST = 40,
    DEFAULT_WIDTH = 100,
    WIDEST = 120,
    GUTTER = 2,
    WIDEST_ALIGNED_CELL = 56, /* one long name must not push every row off the page */
    NARROWEST_LAST_COLUMN = 36,
    DEEPEST_HANG = 20,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The variables, not the locale: compute nodes often lack the one that the user's terminal has. */
static bool wants_utf8(void)
{
    static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = variable(names[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct render_options render_options_for(FILE *stream)
{
    struct render_options options = { .unicode = wants_utf8() };
    if (!isatty(fileno(stream)))
        return options;

    const char *terminal = variable("TERM");
    options.colour = !variable("NO_COLOR") && terminal && strcmp(terminal, "dumb") != 0;
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col >= NARROWEST)
        options.width = size.ws_col < WIDEST ? size.ws_col : WIDEST;
    return options;
}

void page_printf(const struct page *page, enum style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",       [STYLE_DIM] = "2",     [STYLE_ERROR] = "1;31",
        [STYLE_WARNING] = "1;35", [STYLE_NOTE] = "1;36",
    };
    bool styled = page->options->colour && style != STYLE_PLAIN;
    if (styled)
        strbuf_printf(page->out, "\033[%sm", codes[style]);
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(page->out, format, arguments);
    va_end(arguments);
    if (styled)
        strbuf_add(page->out, "\033[0m");
}

void page_finish(const struct page *page, struct strbuf *out)
{
    const char *text = strbuf_text(page->out), *step;
    for (; !page->options->unicode && (step = strstr(text, STACK_STEP));
         text = step + strlen(STACK_STEP))
        strbuf_printf(out, "%.*s>", (int)(step - text), text);
    strbuf_add(out, text);
    strbuf_free(page->out);
}

void page_heading(const struct page *page, const char *name)
{
    strbuf_add_char(page->out, '\n');
    page_printf(page, STYLE_BOLD, "%s:", name);
    strbuf_add_char(page->out, '\n');
}

int page_width(const struct page *page)
{
    return page->options->width > 0 ? page->options->width : DEFAULT_WIDTH;
}

static int visible_width(const char *text, size_t length)
{
    int width = 0;
    bool in_style = false;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\033')
            in_style = true;
        else if (in_style)
            in_style = text[i] != 'm';
        else
            width += (text[i] & 0xc0) != 0x80;
    }
    return width;
}

int page_column(const struct page *page)
{
    const char *text = strbuf_text(page->out);
    const char *newline = memrchr(text, '\n', page->out->length);
    const char *line = newline ? newline + 1 : text;
    return visible_width(line, strlen(line));
}

int page_lines(const struct page *page)
{
    int lines = 0;
    for (const char *next = strbuf_text(page->out); (next = strchr(next, '\n')); next++)
        lines++;
    return lines;
}

static size_t word_length(const char *word)
{
    size_t length = strcspn(word, " `");
    while (word[length] == '`') {
        const char *closing = strchr(word + length + 1, '`');
        length = closing ? (size_t)(closing - word) + 1 : length + 1;
        length += strcspn(word + length, " `");
    }
    return length;
}

void page_wrap(const struct page *page, int indent, const char *text)
{
    int column = page_column(page);
    for (bool first = true; *text; first = false) {
        size_t blanks = strspn(text, " ");
        size_t length = blanks + word_length(text + blanks);
        if (!first && column + visible_width(text, length) > page_width(page)) {
            strbuf_printf(page->out, "\n%*s", indent, "");
            column = indent;
            text += blanks;
            length -= blanks;
        }
        strbuf_add_bytes(page->out, text, length);
        column += visible_width(text, length);
        text += length;
    }
    strbuf_add_char(page->out, '\n');
}

void page_resume_line(const struct page *page)
{
    strbuf_truncate(page->out, page->out->length - 1);
}

struct layout {
    int indent;
    unsigned numeric;
    bool verbatim;
    int widths[TABLE_COLUMNS_MAX];
    int widest_last;
};

static int cell_width(struct cell cell)
{
    return visible_width(cell.text, (size_t)cell.length);
}

static void measure_row(struct layout *layout, const char *row)
{
    struct cell cells[TABLE_COLUMNS_MAX];
    size_t count = table_split(row, cells);
    for (size_t i = 0; count > 1 && i < count; i++) {
        int width = cell_width(cells[i]);
        bool padded = i + 1 < count || layout->numeric & 1U << i;
        if (!padded && width > layout->widest_last)
            layout->widest_last = width;
        if (padded && width > layout->widths[i] && width <= WIDEST_ALIGNED_CELL)
            layout->widths[i] = width;
    }
}

/* Whichever takes fewer lines; on a tie, whichever leaves the text in one piece. */
static bool is_better_below(int width, int room, int room_below)
{
    if (width <= room)
        return false;
    if (room < NARROWEST_LAST_COLUMN || width <= room_below)
        return true;
    return 1 + (width - 1) / room_below < (width - 1) / room;
}

static void write_last_cell(const struct page *page, const struct layout *layout, int column,
                            struct cell cell)
{
    if (layout->verbatim) {
        if (column + layout->widest_last > page_width(page))
            strbuf_printf(page->out, "\n%*s%s\n", layout->indent + GUTTER, "", cell.text);
        else
            strbuf_printf(page->out, "%*s%s\n", column - page_column(page), "", cell.text);
        return;
    }
    int first = layout->widths[0] < DEEPEST_HANG ? layout->widths[0] : DEEPEST_HANG;
    int below = layout->indent + first + 2 * GUTTER;
    if (below < column &&
        is_better_below(cell_width(cell), page_width(page) - column, page_width(page) - below)) {
        column = below;
        if (page_column(page) + GUTTER > column)
            strbuf_add_char(page->out, '\n');
    }
    strbuf_printf(page->out, "%*s", column - page_column(page), "");
    page_wrap(page, column, cell.text);
}

static void write_row(const struct page *page, const struct layout *layout, const char *row,
                      enum style style)
{
    struct cell cells[TABLE_COLUMNS_MAX];
    size_t count = table_split(row, cells);
    if (count == 1) {
        strbuf_printf(page->out, "%*s", layout->indent, "");
        page_wrap(page, layout->indent + (int)strspn(row, " ") + GUTTER, row);
        return;
    }
    int start = layout->indent;
    for (size_t i = 0; i < count; i++) {
        bool numeric = layout->numeric & 1U << i;
        int column = numeric ? start + layout->widths[i] - cell_width(cells[i]) : start;
        int written = page_column(page);
        if (written > 0 && column < written + GUTTER)
            column = written + GUTTER;
        if (layout->widths[i] > 0)
            start += layout->widths[i] + GUTTER;
        if (cells[i].length == 0)
            continue;
        if (i + 1 == count && !numeric && style == STYLE_PLAIN) {
            write_last_cell(page, layout, column, cells[i]);
            return;
        }
        strbuf_printf(page->out, "%*s", column - written, "");
        page_printf(page, style, "%.*s", cells[i].length, cells[i].text);
    }
    strbuf_add_char(page->out, '\n');
}

void page_table(const struct page *page, int indent, struct table *table)
{
    struct layout layout = { .indent = indent,
                             .numeric = table->numeric,
                             .verbatim = table->verbatim };
    for (size_t i = 0; i < table->rows.count; i++)
        measure_row(&layout, table->rows.items[i]);
    if (table->heading) {
        measure_row(&layout, table->heading);
        write_row(page, &layout, table->heading, STYLE_DIM);
    }
    for (size_t i = 0; i < table->rows.count; i++)
        write_row(page, &layout, table->rows.items[i], STYLE_PLAIN);
    table_free(table);
}
