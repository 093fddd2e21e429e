/* The tables that the text and the HTML report share. Each fills an empty table with about
 * `limit` rows, one of which says what was left out. */
#ifndef MPIWHY_RENDER_SECTIONS_H
#define MPIWHY_RENDER_SECTIONS_H

#include "model/profile.h"
#include "render/activity.h"
#include "render/table.h"
#include "render/timeline.h"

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
