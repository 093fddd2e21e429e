/* Puts the ends of ranks in order, as far as the records allow.
 *
 * No wall clock is read. Ranks of one host are compared by its monotonic clock. Ranks of different
 * hosts are compared by the time since MPI_Init returned, with room for drift. */
#ifndef MPIWHY_DIAGNOSE_DEATHS_DEATH_ORDER_H
#define MPIWHY_DIAGNOSE_DEATHS_DEATH_ORDER_H

#include "model/job.h"

enum fate {
    FATE_OWN,      /* it recorded an end that nobody had asked for */
    FATE_TOLD,     /* another process asked it to end, or its launcher went away */
    FATE_VANISHED, /* its heartbeat stopped without a word */
    FATE_COUNT,
};

struct ending {
    const struct rank *rank;
    enum fate fate;
    uint64_t at_ns;  /* on its host's clock; for a vanished rank, the last sign of life */
    double job_time; /* the same in seconds since MPI_Init; NAN if that cannot be told */
};

struct death_order {
    ARRAY(struct ending) endings; /* by world and rank; none for a rank that lives or finished */
    const struct ending *earliest[FATE_COUNT]; /* as best it can be told; NULL if there is none */
    size_t counts[FATE_COUNT];
};

void death_order_build(struct death_order *order, const struct job *job);
void death_order_free(struct death_order *order);

#define DEATH_ORDER_FOR_EACH(ending, order)                                                        \
    for (const struct ending *(ending) = (order)->endings.items;                                   \
         (ending) && (ending) < (order)->endings.items + (order)->endings.count; (ending)++)

/* True if `a` was surely more than `seconds` before `b`; `seconds` may be negative. */
bool ending_precedes(const struct ending *a, const struct ending *b, double seconds);

#endif
