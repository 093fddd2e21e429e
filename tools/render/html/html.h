/* The sections of the HTML report. Each is bounded in size, and writes nothing if it has nothing
 * to show. `cause` may be NULL. */
#ifndef MPIWHY_RENDER_HTML_HTML_H
#define MPIWHY_RENDER_HTML_HTML_H

#include "base/strbuf.h"
#include "render/activity.h"
#include "render/stack_tree.h"
#include "render/table.h"
#include "render/words.h"

#include <time.h>

void html_style(struct strbuf *out);
void html_findings(struct strbuf *out, const struct findings *findings, time_t job_started);
void html_file(struct strbuf *out, const struct finding *finding);
void html_graph(struct strbuf *out, const struct wait_picture *waits);
void html_hosts(struct strbuf *out, const struct job *job, struct activities *activities,
                const struct finding *cause);
void html_stacks(struct strbuf *out, const struct job *job, const struct rankset *only,
                 const struct finding *cause);

/* Of the ranks in `asked`; with NULL, of one rank from each activity. */
void html_last_calls(struct strbuf *out, const struct job *job, struct activities *activities,
                     const struct finding *cause, const struct rankset *asked);

/* Writing HTML and SVG, so that text from a job can only ever be text. */

/* Like printf, with `%s` escaped for content or a quoted attribute. The other conversions are `%d`,
 * `%zu`, `%.Nf` and `%%`. */
void markup(struct strbuf *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Opens a <section>, which the caller closes. `explanation` may be NULL. */
void markup_section(struct strbuf *out, const char *id, const char *title, const char *explanation);

/* Empties the table. */
void markup_table(struct strbuf *out, struct table *table);

/* The same in a section of its own, unless it is empty. */
void markup_titled_table(struct strbuf *out, const char *id, const char *title,
                         struct table *table);

/* All that comes before a page's content. */
void markup_start(struct strbuf *out, const char *title);

/* A row of a <div class=bars>. `length` is from 0 to 1. */
void markup_bar(struct strbuf *out, const char *label, double length, const char *value,
                const char *aside);

#endif
