/* What the job model asks of whoever made it: the parts of a rank that are fetched on demand. The
 * functions are those of job.h, and are called on one thread. */
#ifndef MPIWHY_MODEL_JOB_SOURCE_H
#define MPIWHY_MODEL_JOB_SOURCE_H

#include "model/job.h"

struct job_source {
    const struct place *(*place)(struct job_source *source, const struct rank *rank,
                                 uint64_t address);
    const struct rank_history *(*history)(struct job_source *source, const struct rank *rank);
    bool (*io)(struct job_source *source, const struct rank *rank, struct state_io *io);
    void (*destroy)(struct job_source *source);
};

#endif
