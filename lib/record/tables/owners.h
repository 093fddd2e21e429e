/* Which thread writes which entry of the tables of sites and peers.
 *
 * Each site or peer has an entry that belongs to thread 0. Another thread gets a twin of it, so
 * that it can count with no lock, and the reader adds the twins up. Entries are handed out in runs
 * that share no cache line. Once twins have taken a quarter of the table, the other threads share
 * one, under the lock. While editing. */
#ifndef MPIWHY_RECORD_TABLES_OWNERS_H
#define MPIWHY_RECORD_TABLES_OWNERS_H

#include "format/state.h"

enum { OWNER_SHARED = STATE_THREADS, OWNED_RUN = 8, OWNED_MAX = STATE_PEERS };

/* Start it zeroed. */
struct owners {
    uint32_t runs, runs_of_twins;
    uint16_t next_of[OWNER_SHARED + 1]; /* at the start of a run if the owner needs a new one */
    uint16_t of_run[OWNED_MAX / OWNED_RUN];
    uint16_t next_twin[OWNED_MAX]; /* 0: none */
};

/* These two return an entry, or -1 if there is no room. A new one is all zeros. */
int32_t owners_add(struct owners *owners, struct state *state, enum state_section_index section);
int32_t owners_find_twin(struct owners *owners, struct state *state,
                         enum state_section_index section, uint32_t first, uint16_t thread);

static inline bool owners_is_empty(const struct owners *owners)
{
    return owners->runs == 0;
}

static inline uint16_t owner_of(const struct owners *owners, uint32_t entry)
{
    return owners->of_run[entry / OWNED_RUN];
}

#endif
