/* A survey as the administrator reads it. Each format appends a whole document. */
#ifndef MPIWHY_SITE_JOBS_LIST_H
#define MPIWHY_SITE_JOBS_LIST_H

#include "base/human.h"
#include "render/render.h"
#include "render/table.h"
#include "site/jobs/recurring.h"
#include "site/jobs/survey.h"
#include "site/jobs/totals.h"

#include <time.h>

enum { BY_NOTHING = -1 };

struct job_list {
    const struct survey *survey;
    int by; /* BY_CAUSE and the like */
    struct total all;
    totals groups[GROUPINGS];
    recurring_hosts recurring;
    struct arena *words;
};

void job_list_make(struct job_list *list, struct survey *survey, int by);
void job_list_free(struct job_list *list);

typedef void list_writer(const struct job_list *list, const struct render_options *options,
                         struct strbuf *out);

list_writer job_list_text, job_list_json, job_list_csv, job_list_html;

/* The rest is shared by the formats. */

/* "0", "0.0004", "2.5", "12,400". */
struct human words_hours(double hours);

/* By the local clock, with a format of strftime's; "" for 0. */
struct human words_date(time_t time, const char *format);

/* "12 jobs: 3 failed, which took 40 of 95 core-hours (42%); 1 is running". */
const char *job_list_headline(const struct job_list *list);

const char *job_list_accusation(const struct job_list *list, const struct recurring_host *host);

/* Adds a row, and gives an empty table its heading. */
void job_list_add_row(const struct job_list *list, const struct summary *job, struct table *table);

#endif
