/* Writing HTML and SVG, so that text from a job can only ever be text. */
#ifndef MPIWHY_RENDER_HTML_MARKUP_H
#define MPIWHY_RENDER_HTML_MARKUP_H

#include "base/strbuf.h"
#include "render/table.h"

/* Like printf, with `%s` escaped for content or a quoted attribute. The other conversions are `%d`,
 * `%zu`, `%.Nf` and `%%`. */
void markup(struct strbuf *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Opens a <section>, which the caller closes. `explanation` may be NULL. */
void markup_section(struct strbuf *out, const char *id, const char *title, const char *explanation);

void markup_table(struct strbuf *out, const struct table *table);

#endif
