/* Says why a job left no logs, or not those of all its ranks. */
#ifndef MPIWHY_LAUNCH_SILENCE_H
#define MPIWHY_LAUNCH_SILENCE_H

#include <limits.h>
#include <sys/types.h>

#include "launch/plan.h"
#include "model/job.h"

/* A process of the job that was seen on this host with an MPI library loaded. Zero it at first. */
struct sighting {
    char program[PATH_MAX]; /* empty while none was seen */
    bool preloaded;
    bool had_logs; /* the job's logs were seen while it ran */
};

/* Looks among the descendants of `supervisor`, until it has seen one. */
void sighting_update(struct sighting *sighting, pid_t supervisor);

/* For a job that still runs. */
void silence_remark(const struct plan *plan, const struct sighting *sighting, double seconds);

/* For one that has ended. `status` is the launcher's; `unreadable` says why the job's files could
 * not be read, and is NULL if there are none. */
void silence_explain(const struct plan *plan, const struct sighting *sighting, int status,
                     const char *unreadable);

/* For one that has ended and was read. Says nothing if all ranks are on record, or if it knows no
 * reason why they are not. */
void silence_explain_part(const struct plan *plan, const struct job *job);

#endif
