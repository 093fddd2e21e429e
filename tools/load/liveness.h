/* The second reading of a job that may be running: who is alive, and who has moved. */
#ifndef MPIWHY_LOAD_LIVENESS_H
#define MPIWHY_LOAD_LIVENESS_H

#include "model/job.h"

/* Sets `life` and `moved` of ranks that have all been read once, which took `reading_seconds`. For
 * a job that is not running it rereads only a sample. Returns false if ranks ended meanwhile: the
 * first reading is then out of date, and would show as survivors those that merely died last. */
bool liveness_check(struct rank *ranks, size_t count, double reading_seconds);

#endif
