/* Says why a job left no logs at all. */
#ifndef MPIWHY_LAUNCH_SILENCE_H
#define MPIWHY_LAUNCH_SILENCE_H

#include <limits.h>
#include <sys/types.h>

#include "launch/plan.h"

/* A process of the job that was seen on this host with an MPI library loaded. Zero it at first. */
struct sighting {
    char program[PATH_MAX]; /* empty while none was seen */
    bool preloaded;
};

/* Looks among the descendants of `supervisor`, until it has seen one. */
void sighting_update(struct sighting *sighting, pid_t supervisor);

/* For a job that still runs. */
void silence_remark(const struct plan *plan, const struct sighting *sighting, double seconds);

/* For one that has ended; `status` is the launcher's. */
void silence_explain(const struct plan *plan, const struct sighting *sighting, int status);

#endif
