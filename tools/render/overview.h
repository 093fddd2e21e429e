/* The job as a whole: the first line of every report. */
#ifndef MPIWHY_RENDER_OVERVIEW_H
#define MPIWHY_RENDER_OVERVIEW_H

#include "model/findings.h"
#include "model/job.h"
#include "render/render.h"

#include <time.h>

enum job_status {
    JOB_RUNNING,
    JOB_STALLED,    /* it runs, and no rank progresses */
    JOB_FINISHED,   /* every rank on record has returned from MPI_Finalize */
    JOB_UNFINISHED, /* no rank lives, and not all finished */
    JOB_UNHEARD,    /* no end is on record, and the copies cannot show life: format 1 */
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
    /* Without a cause: a clause that says what is not known. NULL only if every rank ended well and
     * nothing was missed. */
    const char *unknown;
    /* "job 81223 (512 ranks, 16 hosts) finished in 60 s: no problem found". */
    const char *headline;
};

struct overview overview_of(const struct job *job, const struct findings *findings,
                            const struct render_options *options);

/* As in the JSON: "fault", "unknown" or "healthy". */
const char *overview_verdict(const struct overview *overview);

/* As in the JSON: "running". */
const char *job_status_name(enum job_status status);

/* What keeps a job with no error or warning from being called healthy. */

/* A clause that says which ranks failed after MPI_Finalize, or else what the records lack that
 * could hide a fault. NULL if there is nothing of the kind. */
const char *doubt_about_records(const struct job *job);

#endif
