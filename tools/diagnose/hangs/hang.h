/* What the kinds of hang share: a solved graph of waits, and the ends that its waits lead to. */
#ifndef MPIWHY_DIAGNOSE_HANGS_HANG_H
#define MPIWHY_DIAGNOSE_HANGS_HANG_H

#include "diagnose/waits/needs.h"
#include "model/describe.h"
#include "model/findings.h"

/* No table in a finding grows with the job. */
enum { HANG_ROWS_MAX = 6 };

struct hang {
    const struct job *job;
    struct waits *waits;
    struct findings *findings;
    enum severity severity;
    bool *reaches_finished; /* for each node: it is a finished rank, or a set with one */
    bool *cycle_explained;  /* for each component */
};

#define HANG_FOR_EACH_WAIT(wait_, hang)                                                            \
    for (const struct wait *(wait_) = (hang)->waits->list.items;                                   \
         (wait_) < (hang)->waits->list.items + (hang)->waits->list.count; (wait_)++)

/* Solves the graph. Returns true if some rank that has not finished is stuck. */
bool hang_solve(struct hang *hang, enum reading reading);
void hang_free(struct hang *hang);

enum root {
    ROOT_NONE, /* the need is not stuck, or is stuck behind something else */
    ROOT_DISPUTE,
    ROOT_FINISHED,
    ROOT_CYCLE,
};

enum root hang_root(const struct hang *hang, const struct wait *wait, const struct need *need);

/* Keeps later kinds from reporting this need, or the cycle that it is in. */
void hang_explain(struct hang *hang, const struct wait *wait, struct need *need);

/* A finding that says why ranks wait, about ranks of `first`'s world. */
struct finding *hang_finding(struct hang *hang, enum finding_kind kind, enum layer layer,
                             const struct rank *first);

/* The user's place of a wait, which its stack may know better. NULL if unknown. */
const struct place *wait_place(const struct wait *wait);

void hang_add_wait_site(struct finding *finding, const struct wait *wait);

/* The receive behind a NEED_MESSAGE. */
const struct posting *need_posting(const struct hang *hang, const struct wait *wait,
                                   const struct need *need);

#endif
