/* What mpiwhy-monitor does. Each returns its exit status. */
#ifndef MPIWHY_MONITOR_TASKS_H
#define MPIWHY_MONITOR_TASKS_H

#include <time.h>

#include "launch/order.h"

int task_from_keeper(const struct order *order);

struct batch_job {
    const char *id;
    time_t started;
    bool at_time_limit;
    const char *output; /* the file of its standard error */
};

/* Appends to its output what has not been said yet of its launches. It runs as the job's user, in
 * the job's working directory. */
int task_epilog(const struct batch_job *batch);

#endif
