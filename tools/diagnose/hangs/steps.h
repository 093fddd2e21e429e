/* One member's collectives on one team, each with the way that the user's own code took to it. */
#ifndef MPIWHY_DIAGNOSE_HANGS_STEPS_H
#define MPIWHY_DIAGNOSE_HANGS_STEPS_H

#include "model/job.h"

struct step {
    const struct state_call *call;
    const struct stack *stack; /* NULL if unknown */
    /* Equal on all ranks for the same call from the same lines; 0 if those are unknown. A library's
     * frames have no part in it: within one call of a library, ranks often take different roles. */
    uint64_t route;
};

struct route_count {
    struct step step;
    uint32_t count;  /* before the collective that was asked about */
    uint32_t latest; /* the low half of a number */
    bool is_role;    /* for the reader: the other member does the same from other lines */
};

struct steps {
    uint64_t first, end; /* the numbers of `list`; MPI_Finalize follows the last collective */
    struct step list[STATE_COLLECTIVES + 1];
    struct map routes; /* of struct route_count: each that the member has taken */
    bool counted;      /* the counts reach back to the team's first collective */
    struct arena arena;
};

void steps_read(struct steps *steps, const struct rank *rank, uint64_t team, uint64_t number);
void steps_free(struct steps *steps);

/* NULL if it is not on record. */
static inline const struct step *steps_at(const struct steps *steps, uint64_t number)
{
    return number >= steps->first && number < steps->end ? &steps->list[number - steps->first]
                                                         : NULL;
}

/* The call that took a rank to MPI_Finalize. */
const struct state_call *finalize_call(const struct rank *rank, struct arena *arena);

/* The outermost of the user's frames in `stack` that `other` does not share, or else its site.
 * `other` may be NULL. */
size_t stack_parts_at(const struct stack *stack, const struct stack *other);

#endif
