/* What every rank waits for, and who can never go on.
 *
 * The node of a rank has the rank's index, and is free if the rank could still make
 * a call. Its targets are its waits: one for each blocked thread or repeated poll. A wait has a
 * need for each operation that it awaits. A need points at a rank, or at a set node that stands for
 * many ranks and is shared by all who wait for them. */
#ifndef MPIWHY_DIAGNOSE_WAITS_WAITS_H
#define MPIWHY_DIAGNOSE_WAITS_WAITS_H

#include "diagnose/waits/digraph.h"
#include "diagnose/waits/disputes.h"
#include "diagnose/waits/ledger.h"

enum reading {
    READING_PROVEN, /* whatever might proceed is free */
    READING_LIKELY, /* for a job that is stalled: polls block, and gaps in the records do not count
                     */
    READINGS,
};

enum need_kind {
    NEED_MESSAGE,
    NEED_RECEIVER,
    NEED_CLAIMED,    /* the data of a message that a matched probe has claimed */
    NEED_PARTITIONS, /* either end of a partitioned message */
    NEED_MEMBERS,
    NEED_LOCK,
    NEED_POST,
    NEED_COMPLETE,
    NEED_TARGET, /* of a window, which only has to be in MPI */
    NEED_STORAGE,
    NEED_UNNAMED,
};

enum need_state {
    NEED_SURE,     /* it cannot complete before `on` acts */
    NEED_DOUBTFUL, /* likewise, unless MPI has completed it by buffering or laziness */
    NEED_MET,      /* the other end has done its part, and only has to stay in MPI */
    NEED_UNKNOWN,  /* it may complete at any time */
};

struct need {
    const struct state_call *call; /* that posted the operation */
    uint32_t on;                   /* a node, or NO_NODE */
    uint32_t guard; /* a node that could also account for a doubtful need, or NO_NODE */
    uint8_t kind;   /* enum need_kind */
    uint8_t state[READINGS];
    bool weak;      /* a doubtful need that buffering has most likely met */
    bool open;      /* in the current reading, the wait has an edge for it */
    bool explained; /* by a finding */
};

struct wait {
    const struct rank *rank;
    const struct rank_thread *thread;
    const struct state_call *call;
    uint32_t node;
    uint32_t first_need, need_count;
};

enum health { HEALTH_UNASKED, HEALTH_SOUND, HEALTH_SICK };

struct waits {
    const struct job *job;
    struct ledger ledger;
    struct disputes disputes;
    struct digraph graph;
    ARRAY(struct wait) list; /* by rank */
    ARRAY(struct need) needs;
    uint32_t *first_waits; /* for each rank, and one past the last */
    enum health *networks; /* for each rank */
    enum reading reading;
    /* Set nodes have numbers from `first_set` to below `set_end`, and point at lower numbers. */
    uint32_t first_set, set_end;
    uint32_t free_node; /* stands for ranks that are not on record */
    size_t set_edges;
    struct map sets;          /* a builder's key to its node */
    struct map dispute_nodes; /* a node that is never free, to its struct dispute */
    struct map partitioned;   /* each such request, by its rank, envelope and order */
    struct arena arena;
};

void waits_solve(struct waits *waits, enum reading reading);
void waits_free(struct waits *waits);

#define WAIT_FOR_EACH_NEED(need_, waits, wait)                                                     \
    for (struct need * (need_) = (waits)->needs.items + (wait)->first_need;                        \
         (need_) < (waits)->needs.items + (wait)->first_need + (wait)->need_count; (need_)++)

#define RANK_FOR_EACH_WAIT(wait_, waits, index)                                                    \
    for (const struct wait *(wait_) = (waits)->list.items + (waits)->first_waits[index];           \
         (wait_) < (waits)->list.items + (waits)->first_waits[(index) + 1]; (wait_)++)

/* NULL for a node that is no rank's. */
static inline const struct rank *waits_rank_at(const struct waits *waits, uint32_t node)
{
    return node < waits->job->rank_count ? &waits->job->ranks[node] : NULL;
}

static inline bool waits_is_stuck(const struct waits *waits, uint32_t node)
{
    return node != NO_NODE && waits->graph.nodes.items[node].stuck;
}

/* Whether what the rank has sent may be held up in the network. Accepts NULL. */
bool waits_on_sick_network(const struct waits *waits, const struct rank *rank);

bool waits_has_open_need(const struct waits *waits, const struct wait *wait);

/* Marks `node`, and all that it stands for if it is a set. `marks` has a place for every node; what
 * is marked already is not followed again. */
void waits_mark_set(const struct waits *waits, uint32_t node, bool *marks);

#endif
