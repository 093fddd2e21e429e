/* Follows a running job without loading its file system, for `run` and `top`. Call watcher_sample
 * about once a second, and watcher_load only when the sample says that it is worth it.
 *
 * A rank is alive when its heartbeat moves between two reads of its reopened file. Times are the
 * ranks' own tick counts or this process's clock: hosts' clocks are never compared. */
#ifndef MPIWHY_LOAD_WATCHER_H
#define MPIWHY_LOAD_WATCHER_H

#include "load/load.h"
#include "load/read/assemble.h"

enum { WATCHER_SAMPLE_RANKS = 64 };

struct watcher_sample {
    bool found;        /* the job has a folder; if not, the rest is 0 */
    int size;          /* of the launched world; 0 until a rank has recorded it */
    size_t sampled;    /* ranks read by this call: at most WATCHER_SAMPLE_RANKS */
    size_t alive;      /* of those, how many had a heartbeat that moved */
    size_t progressed; /* ... made progress since their last reading, or were new */
    size_t quiet;      /* ... are quiet by their own account, and past MPI_Init */
    size_t nan_loops;  /* ... keep reducing a NaN */
    size_t ended;      /* ... have recorded their end */
    /* For how long no rank is known to have progressed: an upper bound, since only a sample is
     * read. watcher_load corrects it, and brings a rank that did progress into the sample. */
    double stalled_seconds;
    /* The longest that a sampled rank which has not ended has gone without progress. */
    double longest_wait_seconds;
};

struct watcher;

/* The request's texts must outlast the watcher. The job need not exist yet; once one is found, the
 * watcher stays with it. */
struct watcher *watcher_create(const struct load_request *request);
void watcher_destroy(struct watcher *watcher);

/* Reads the heads of a bounded number of state files, and never sleeps. */
struct watcher_sample watcher_sample(struct watcher *watcher);

/* As load_job, but debug information is read once for all loads. The job is the caller's. */
struct job *watcher_load(struct watcher *watcher, enum job_presence presence, struct strbuf *error);

/* Likewise, but only the sampled ranks are read and the rest have no state: not for diagnosis. This
 * job must be destroyed before the watcher. */
struct job *watcher_load_sample(struct watcher *watcher, struct strbuf *error);

#endif
