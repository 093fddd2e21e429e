/* What the formats share of a report's sections. */
#ifndef MPIWHY_RENDER_SECTIONS_H
#define MPIWHY_RENDER_SECTIONS_H

#include "base/rankset.h"
#include "model/job.h"
#include "model/profile.h"
#include "render/activity.h"
#include "render/table.h"

/* A rank's latest calls. This reads its history, so ask for few ranks. */

struct recent_call {
    const struct state_call *call;
    const struct place *place; /* or NULL */
    uint32_t thread;
    double seconds; /* since the rank started */
    uint64_t times; /* equal calls in a row are one */
    bool current;   /* it has not returned */
};

/* Returns how many there are: thread by thread, oldest first. */
size_t recent_calls(const struct rank *rank, struct arena *arena, struct recent_call **calls);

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
void section_activities(struct table *table, const struct activities *activities,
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

#endif
