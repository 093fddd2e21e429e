/* The job as a whole: the first line of every report. */
#ifndef MPIWHY_RENDER_OVERVIEW_H
#define MPIWHY_RENDER_OVERVIEW_H

#include "model/findings.h"
#include "model/job.h"

#include <time.h>

enum job_status {
    JOB_RUNNING,
    JOB_STALLED,    /* it runs, and no rank progresses */
    JOB_FINISHED,   /* every rank on record has returned from MPI_Finalize */
    JOB_UNFINISHED, /* no rank lives, and not all finished */
    JOB_UNHEARD,    /* no end is on record, and the state is written too seldom to show life */
    JOB_UNRECORDED, /* there are only logs */
};

struct overview {
    enum job_status status;
    size_t hosts;
    size_t unrecorded; /* ranks without a state */
    time_t started;    /* by the earliest clock; 0 if unknown */
    double seconds;    /* that the longest-lived rank has run */
    double longest_wait;
    const struct finding *cause; /* the first error or warning, or NULL */
};

struct overview overview_of(const struct job *job, const struct findings *findings);

/* As in the JSON: "running". */
const char *job_status_name(enum job_status status);

/* "job 81223 (solver, 512 ranks, 16 hosts) has made no progress for 60 s". */
const char *overview_headline(struct arena *arena, const struct job *job,
                              const struct findings *findings, const struct overview *overview);

/* Why finding no fault proves little here; NULL if a fault was found, or every rank has a state. */
const char *overview_caveat(struct arena *arena, const struct overview *overview);

#endif
