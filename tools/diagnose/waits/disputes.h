/* Finds the teams whose members did not make the same collective calls, and where they parted. */
#ifndef MPIWHY_DIAGNOSE_WAITS_DISPUTES_H
#define MPIWHY_DIAGNOSE_WAITS_DISPUTES_H

#include "base/arena.h"
#include "diagnose/waits/proof.h"

enum dispute_kind {
    DISPUTE_SEQUENCE, /* the running hashes differ */
    DISPUTE_ROOTS,    /* the roles or amounts in a rooted call on an intercommunicator do not fit */
    DISPUTE_MISSING,  /* the job has finished, and some members made fewer than others */
    DISPUTE_SIDES,    /* a member sends another amount than it receives */
};

struct dispute {
    const struct job_team *team;
    enum dispute_kind kind;
    uint64_t agreed;  /* the last collective known to be the same on all */
    uint64_t number;  /* the first known to differ, or to come after one that did */
    bool out_of_step; /* that one is not even the same call on all */
    /* Collectives that differ in a way that can keep them from completing; 0 for none. */
    uint64_t jams[2];
};

struct disputes {
    struct map by_team; /* of struct dispute */
    struct map hashes;  /* remembered answers of disputes_hash_at */
    struct map fetched; /* see rank_history_if_few */
    struct arena arena;
};

void disputes_find(struct disputes *disputes, const struct job *job);
void disputes_free(struct disputes *disputes);

/* The member's running hash after collective `number`, and its call of that number. Each fails when
 * the record is gone. */
bool disputes_hash_at(struct disputes *disputes, const struct job_member *member, uint64_t number,
                      uint32_t *hash);
const struct state_call *disputes_call_at(struct disputes *disputes,
                                          const struct job_member *member, uint64_t number);

/* The members of both sides, as one list. */
static inline int team_size(const struct job_team *team)
{
    return team->size[0] + team->size[1];
}

static inline const struct job_member *team_member(const struct job_team *team, int index)
{
    return index < team->size[0] ? &team->members[0][index]
                                 : &team->members[1][index - team->size[0]];
}

bool call_is_rooted(const struct state_call *call);
bool calls_meet(const struct state_call *a, const struct state_call *b);
bool calls_differ_in_bytes(const struct state_call *a, const struct state_call *b);

#endif
