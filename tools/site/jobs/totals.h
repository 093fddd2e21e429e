/* Jobs and their core-hours, summed up. */
#ifndef MPIWHY_SITE_JOBS_TOTALS_H
#define MPIWHY_SITE_JOBS_TOTALS_H

#include "site/jobs/summary.h"

struct total {
    const char *name;
    size_t jobs, failed;
    double core_hours, lost_hours;
    const char *cause; /* that cost it most; NULL if no job failed */
    double cause_hours;
};

typedef ARRAY(struct total) totals;

enum { GROUPINGS = 4 }; /* BY_CAUSE and the like */

/* "cause", "host". */
const char *grouping_name(int by);

/* `part` is how much of its hours to add. */
void total_add(struct total *total, const struct summary *job, double part);
struct total total_of(const struct summary *jobs, size_t count);

/* With the greatest loss first. A host is given its own cores' part of a job's hours. Jobs without
 * a finding or a failure have no cause. */
totals totals_by(int by, const struct summary *jobs, size_t count);

#endif
