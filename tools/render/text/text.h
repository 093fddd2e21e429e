/* The text report. */
#ifndef MPIWHY_RENDER_TEXT_TEXT_H
#define MPIWHY_RENDER_TEXT_TEXT_H

#include "model/findings.h"
#include "render/render.h"
#include "render/stack_tree.h"
#include "render/table.h"
#include "render/words.h"

#include <time.h>

/* Text for a terminal or a log file: styles, wrapped prose and aligned tables. */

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

/* Empties the table. One that is too wide for the page has its last column wrapped, or put on lines
 * of its own. */
void page_table(const struct page *page, int indent, struct table *table);

/* Appends the finished page to `out`, in ASCII where the options ask for that. */
void page_finish(const struct page *page, struct strbuf *out);

int page_width(const struct page *page);

/* The width of the unfinished line. */
int page_column(const struct page *page);

/* The number of finished lines. */
int page_lines(const struct page *page);

/* Each section starts with a blank line, or writes nothing. `room` is the number of lines that it
 * may take, unless the options ask for all. */

/* Errors and warnings at length while there is room; the rest, and notes, by their summaries.
 * `job` may be NULL. */
void text_findings(const struct page *page, const struct findings *findings, const struct job *job,
                   time_t job_started, int room);

/* "error: summary  [layer]", on one line for grep unless the options give a width. */
void text_finding_title(const struct page *page, const struct finding *finding);

/* The stacks of the ranks of `cause`, which may be NULL, are the last to be left out. */
void text_stacks(const struct page *page, const struct job *job, const struct finding *cause,
                 int room);

#endif
