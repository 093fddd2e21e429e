/* The summaries of all jobs under some paths. */
#ifndef MPIWHY_SITE_JOBS_SURVEY_H
#define MPIWHY_SITE_JOBS_SURVEY_H

#include "site/jobs/summary.h"

struct survey {
    /* Set by the caller; the rest starts zeroed. */
    double since; /* leaves out jobs that had ended by then; in seconds since 1970 */

    ARRAY(struct summary) jobs; /* newest first */
    struct catalog catalog;     /* its problems include the jobs that could not be read */
    struct arena arena;
};

void survey_make(struct survey *survey, const struct load_request *request);
void survey_free(struct survey *survey);

/* Names on standard error what was left out. */
void survey_say_problems(const struct catalog *catalog);

#endif
