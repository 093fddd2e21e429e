/* The sections of the text report. Each starts with a blank line, or writes nothing. `room` is the
 * number of lines that it may take, unless the options ask for all. */
#ifndef MPIWHY_RENDER_TEXT_TEXT_H
#define MPIWHY_RENDER_TEXT_TEXT_H

#include "model/findings.h"
#include "render/stack_tree.h"
#include "render/text/page.h"

#include <time.h>

/* Errors and warnings at length while there is room; the rest, and notes, by their summaries. */
void text_findings(const struct page *page, const struct findings *findings, time_t job_started,
                   int room);

/* "error: summary  [layer]", on one line for grep unless the options give a width. */
void text_finding_title(const struct page *page, const struct finding *finding);

/* The stacks of the ranks of `cause`, which may be NULL, are the last to be left out. */
void text_stacks(const struct page *page, struct stack_tree *tree, const struct finding *cause,
                 int room);

#endif
