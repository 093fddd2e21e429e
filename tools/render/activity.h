/* What each rank is doing, with the ranks that agree folded together. */
#ifndef MPIWHY_RENDER_ACTIVITY_H
#define MPIWHY_RENDER_ACTIVITY_H

#include "model/findings.h"
#include "model/status.h"

/* A rank is in one of these, and in one more for each other thread that it has in MPI. */
struct activity {
    const struct rank
        *first; /* has the phase, and any end of their own making, that they all have */
    struct rankset ranks;
    enum status state; /* see thread_status */
    bool other_thread;
    uint16_t call;             /* that they are in; outside MPI, their last; or 0 */
    const struct place *place; /* or NULL */
    bool place_is_last_call;   /* they are outside MPI, and there is no stack to say where */
    const char *waits;         /* see awaited_format; "" for nothing */
    size_t signalled;          /* how many were ended from outside */
    int signal;                /* by which; 0 if by several */
    double least_idle, most_idle;
    int64_t least_step, most_step;
};

struct activities {
    ARRAY(struct activity) list; /* by world, then by first rank */
};

/* `only` may be NULL, for all ranks. */
void activities_build(struct activities *activities, const struct job *job,
                      const struct rankset *only);
void activities_free(struct activities *activities);

/* Marks at most `limit` in `chosen`, which is parallel to the list: those of the ranks of `cause`
 * (which may be NULL), the largest, and then the smallest. */
void activities_choose(const struct activities *activities, const struct finding *cause,
                       size_t limit, bool *chosen);

bool activity_is_blamed(const struct activity *activity, const struct finding *cause);

/* "in MPI_Recv at main.c:15", "outside MPI, in solve() at main.c:8", "finished". */
const char *activity_words(const struct activity *activity);

/* "7 s", "3 s to 7 s"; "" if they have all progressed within a second. */
const char *activity_idle_words(const struct activity *activity);

/* "waiting for rank 2 with tag 6; phase solve, step 12; ended by SIGTERM", or any part of it. */
const char *activity_detail_words(const struct activity *activity);

#endif
