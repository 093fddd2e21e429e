/* Which groups of ranks to show when there is no room for all: those with ranks that are blamed,
 * the commonest, and then the rarest, since the odd rank out is the likely culprit. */
#ifndef MPIWHY_RENDER_CHOICE_H
#define MPIWHY_RENDER_CHOICE_H

#include "model/findings.h"

struct choice {
    bool *chosen;
    size_t ranks;
    bool blamed;
    size_t order; /* decides ties */
};

/* Sets `*chosen` in at most `limit` and clears it in the rest. It reorders `choices`. */
void choice_make(struct choice *choices, size_t count, size_t limit);

/* Whether `cause`, which may be NULL, names any of these ranks. */
bool choice_is_blamed(const struct finding *cause, int world, const struct rankset *ranks);

#endif
