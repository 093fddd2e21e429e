/* What can be told from a job's files without loading it, and without waiting. */
#ifndef MPIWHY_LOAD_FIND_JOB_FILES_H
#define MPIWHY_LOAD_FIND_JOB_FILES_H

#include "load/find/catalog.h"

struct job_files {
    uint64_t stamp; /* changes when a file is written, replaced, added or removed */
    double changed; /* the latest write, in seconds since 1970 */
};

/* Opens no file. */
struct job_files job_files_look(const struct catalog_world *root);

/* In rising order of life. */
enum files_life {
    FILES_ENDED,   /* every host's ranks are known to be gone */
    FILES_UNHEARD, /* not written for long: killed, or suspended on a host whose locks do not show
                    */
    FILES_RECENT,  /* the same, but written lately */
    FILES_IN_USE,  /* a keeper holds its lock, or a rank is a process of this host */
};

/* Sets `mapped` if ranks wrote a file directly, which need not have changed its date. */
enum files_life job_files_life(const struct job_input *input, bool *mapped);

#endif
