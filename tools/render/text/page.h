/* Text for a terminal or a log file: styles, wrapped prose and aligned tables. */
#ifndef MPIWHY_RENDER_TEXT_PAGE_H
#define MPIWHY_RENDER_TEXT_PAGE_H

#include "render/render.h"
#include "render/table.h"

struct page {
    struct strbuf *out;
    const struct render_options *options;
};

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_ERROR, STYLE_WARNING, STYLE_NOTE };

void page_printf(const struct page *page, enum style style, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A blank line, and "name:". */
void page_heading(const struct page *page, const char *name);

/* Ends the current line with `text`, and goes on at column `indent` when it does not fit. Words,
 * and commands between backquotes, are never broken. */
void page_wrap(const struct page *page, int indent, const char *text);

/* Takes back the last newline. */
void page_resume_line(const struct page *page);

/* A table that is too wide for the page has its last column wrapped, or put on lines of its own. */
void page_table(const struct page *page, int indent, const struct table *table);

int page_width(const struct page *page);

/* The width of the unfinished line. */
int page_column(const struct page *page);

/* The number of finished lines. */
int page_lines(const struct page *page);

#endif
