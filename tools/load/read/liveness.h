/* The second reading of a job that may be running: who is alive, and who has moved. */
#ifndef MPIWHY_LOAD_READ_LIVENESS_H
#define MPIWHY_LOAD_READ_LIVENESS_H

#include "model/job.h"

/* What the reader knows of the job by other means than its files. */
enum job_presence {
    JOB_AT_REST,  /* the files cannot change, so they are read once */
    JOB_UNKNOWN,  /* worth waiting for a copy to be renewed, where nothing else tells */
    JOB_FOLLOWED, /* it is read again and again, and taken to run while its copies are recent */
    JOB_ENDED,
    JOB_SUCCEEDED, /* ... so a copy that shows a rank waiting is out of date */
};

/* Sets `life` and `moved` of ranks that have all been read once, which took `reading_seconds`. For
 * a job that is not running it rereads only a sample. Returns false if ranks ended meanwhile: the
 * first reading is then out of date, and would show as survivors those that merely died last. */
bool liveness_check(struct rank *ranks, size_t count, enum job_presence presence,
                    double reading_seconds);

#endif
