/* Finds where the call paths of two groups of members parted, once their collective of some number
 * is known to be at fault. Different paths are legal, so only what the records bear out is told. */
#ifndef MPIWHY_DIAGNOSE_HANGS_PARTING_H
#define MPIWHY_DIAGNOSE_HANGS_PARTING_H

#include "diagnose/hangs/kinds.h"
#include "diagnose/hangs/steps.h"

/* What the group `side` did. */
enum parting_kind {
    PARTING_NONE,
    PARTING_PLAIN,  /* it came by other lines, and no more is known */
    PARTING_EXTRA,  /* it made `count` calls more, and then those that the other group made */
    PARTING_ROUNDS, /* the same, and those calls were `count` more rounds of a loop */
    PARTING_AGAIN,  /* it went back to an earlier call, where the other group went on */
    PARTING_USUAL,  /* it made the usual next call, and the other the one that usually follows */
};

struct parting {
    enum parting_kind kind;
    const struct party *groups[2];
    int side;
    uint64_t count;
    uint64_t number;      /* of the collective at which they parted */
    struct step steps[2]; /* of each group there */
    /* The parting is older than the rings. `number` is then that of the latest extra call, and the
     * other group's step is the one most like it. */
    bool is_old;
    bool is_alone;      /* the other group has never made the extra call */
    bool is_usual;      /* both have made it at this point before */
    bool repeats;       /* the group that skipped made its previous call again */
    bool is_whole_loop; /* a round has several calls, so this is no single call skipped */
};

/* Compares the vote's two parties; PARTING_NONE if there are more. Group 0 is the one to speak of:
 * the smaller, or the one whose doing it is. If the paths settle a tie, the vote is changed. */
struct parting parting_find(struct vote *vote);

/* What to vote on for a collective that some members have not entered. Its team may be NULL. */
static inline struct dispute dispute_of_absence(const struct job *job,
                                                const struct state_call *call)
{
    uint64_t number = call->collective.number;
    return (struct dispute){ .team = job_find_team(job, call->team),
                             .kind = DISPUTE_MISSING,
                             .agreed = number - 1,
                             .number = number };
}

/* The line at which `step` parts from `other`; NULL if it has none. */
const struct place *parting_place(const struct step *step, const struct step *other);

/* The members did not merely make different calls: one group's later calls met the wrong ones. */
static inline bool parting_is_shift(const struct parting *parting)
{
    return parting->kind == PARTING_EXTRA || parting->kind == PARTING_ROUNDS;
}

/* Sets the summary, hint and rule, or returns false if the parting says no more than the calls do.
 */
bool parting_sum_up(const struct parting *parting, const struct vote *vote,
                    struct finding *finding);

/* For a finding that blames ranks in MPI_Finalize: says so if they left the loop that `need` is in.
 */
void parting_note_finished(struct hang *hang, const struct need *need, struct finding *finding);

/* Adds the two paths as sites and as evidence. */
void parting_show(const struct parting *parting, const struct vote *vote, struct finding *finding);

/* "ranks 0-1", or "the other 511 ranks" for the majority. */
const char *say_party(const struct vote *vote, const struct party *party);

/* The user's lines from where `stack` parts from `other`, then a tab and the way on to `call`. */
const char *say_path(const struct job *job, const struct stack *stack, const struct stack *other,
                     const char *call);

#endif
