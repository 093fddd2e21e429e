/* Decides when a running job is worth reading whole. A healthy job is only ever sampled. */
#ifndef MPIWHY_LAUNCH_PACE_H
#define MPIWHY_LAUNCH_PACE_H

#include "load/watcher.h"

/* Over time, no more ranks than this are read in a second. */
enum { PACE_RANKS_PER_SECOND = 1000 };

/* Set `timeout` and zero the rest. All times are in seconds. */
struct pace {
    double timeout;
    double not_before;
    double stall_read_at;          /* how old the present stall was when it was last read */
    double nan_since, nan_read_at; /* when a loop on a NaN was first seen; and the same for it */
    double wait_read_at;           /* the same for the longest wait of a single rank */
};

/* Takes every sample. When it returns true, it counts on the job being read. */
bool pace_wants_load(struct pace *pace, const struct watcher_sample *sample, double now);

#endif
