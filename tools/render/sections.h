/* What the formats share of a report's sections. */
#ifndef MPIWHY_RENDER_SECTIONS_H
#define MPIWHY_RENDER_SECTIONS_H

#include "base/rankset.h"
#include "model/findings.h"
#include "model/job.h"
#include "model/profile.h"
#include "render/activity.h"
#include "render/render.h"
#include "render/table.h"

#include <time.h>

/* A rank's latest calls. This reads its history, so ask for few ranks. */

struct recent_call {
    const struct state_call *call;
    const struct place *place; /* or NULL */
    uint32_t thread;
    double seconds; /* since the rank started */
    uint64_t times; /* equal calls in a row are one */
    bool current;   /* it has not returned */
};

/* Returns how many there are: thread by thread, oldest first. They last as long as the job. */
size_t recent_calls(const struct rank *rank, struct recent_call **calls);

/* The call with its arguments, its communicator unless that is the world, and how it went. */
const char *recent_call_words(const struct rank *rank, const struct recent_call *recent);

/* The events of all ranks' logs, in time order. Hosts' clocks may differ by minutes, so each host's
 * times count from the start of its first rank. */

/* The same thing, happening at the same place in the program. */
struct moment {
    double seconds;                /* at which it first happened */
    const struct job_event *event; /* that time */
    const struct rank *rank;       /* to whom */
    struct rankset ranks;
    uint64_t times;         /* on the rank to which it happened most often */
    uint64_t times_on_rank; /* ... and on the rank that was added last */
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

/* Each fills an empty table with about `limit` rows, one of which says what was left out. */
void section_activities(struct table *table, struct activities *activities,
                        const struct finding *cause, size_t limit);
void section_events(struct table *table, const struct timeline *timeline, size_t limit);
void section_recent_calls(struct table *table, const struct rank *rank);
void section_problems(struct table *table, const struct job *job, size_t limit);

enum profile_view {
    PROFILE_BY_CALL,
    PROFILE_BY_SITE,
    PROFILE_BY_RANK,
    PROFILE_BY_HOST,
    PROFILE_VIEWS,
};

/* `profile` is that of the ranks in `only`. */
void section_profile(struct table *table, enum profile_view view, const struct profile *profile,
                     const struct job *job, const struct rankset *only, size_t limit);

/* "12% of the time in MPI (3% to 20% by rank); 1.2M calls, 3 GiB". */
const char *section_profile_total(struct arena *arena, const struct profile *profile);

/* The job as a whole: the first line of every report. */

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

#endif
