/* The events of all ranks' logs, in time order. Hosts' clocks may differ by minutes, so each host's
 * times count from the start of its first rank. */
#ifndef MPIWHY_RENDER_TIMELINE_H
#define MPIWHY_RENDER_TIMELINE_H

#include "base/rankset.h"
#include "model/job.h"

/* The same thing, happening at the same place in the program. */
struct moment {
    double seconds;                /* at which it first happened */
    const struct job_event *event; /* that time */
    const struct rank *rank;       /* to whom */
    struct rankset ranks;
    uint64_t times;   /* on the rank to which it happened most often */
    bool spelled_out; /* its fields are shown: they are the same every time, and few or asked for */
};

struct timeline {
    ARRAY(struct moment) moments;
};

/* With `whole`, every event is a moment of its own. Otherwise they are folded, and facts about
 * hosts and the details of a stall are left out. `only` may be NULL, for all ranks. */
void timeline_build(struct timeline *timeline, const struct job *job, const struct rankset *only,
                    bool whole);
void timeline_free(struct timeline *timeline);

/* "no progress for 60 s in MPI_Recv at main.c:15". */
const char *moment_words(const struct moment *moment);

#endif
