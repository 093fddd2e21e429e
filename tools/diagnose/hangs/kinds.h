/* The kinds of hang, in their order of precedence. The first five report the roots of the solved
 * graph that an earlier kind has not explained. */
#ifndef MPIWHY_DIAGNOSE_HANGS_KINDS_H
#define MPIWHY_DIAGNOSE_HANGS_KINDS_H

#include "diagnose/hangs/say.h"

/* Reports every dispute, whether or not it holds ranks up. */
void collective_mismatch_report(struct hang *hang);
void partitions_report(struct hang *hang);
void message_mismatch_report(struct hang *hang);
void finished_peer_report(struct hang *hang);
void deadlock_report(struct hang *hang);

/* If one of the finding's calls was made by a finalizer or a garbage collector, that leads its
 * summary. For a finding that is otherwise complete. */
void finalizer_note(struct hang *hang, struct finding *finding);

/* For a quiet job in which no rank is stuck. Each returns false if it has nothing to say. */
enum suspects {
    SUSPECTS_FROZEN,
    SUSPECTS_AWAITED,    /* outside MPI, with a wait leading to them */
    SUSPECTS_UNFINISHED, /* outside MPI while others have reached MPI_Finalize */
};
bool stalled_rank_report(struct hang *hang, enum suspects suspects);
/* With `plain_only`, only if storage or the network shows trouble. */
bool transport_report(struct hang *hang, bool plain_only);
void unexplained_report(struct hang *hang);

/* For a job whose ranks have all finished: messages never received, requests never completed. */
void leftovers_report(struct hang *hang);

/* Waits that reached the timeout, and ended. */
void long_wait_report(struct hang *hang);

/* Fills in the findings' graph for renderers. `first` is the finding to mark, or NULL. */
void picture_draw(struct hang *hang, const struct finding *first);

/* Sorts the members of a disputed team by the call that each made, to find the minority. */

/* The members that made the same call. */
struct party {
    size_t size;
    const struct rank *rank;       /* the first */
    const struct state_call *call; /* that it made; NULL if no longer on record */
    struct rankset ranks;
};

/* The members of a party that made it at the same place. */
struct row {
    const struct party *party;
    const struct rank *rank;
    const struct state_call *call;
    const struct place *place;
    const struct stack *stack; /* NULL if unknown */
    struct rankset ranks;
};

/* Set `hang` and `dispute`, and zero the rest. */
struct vote {
    struct hang *hang;
    const struct dispute *dispute;
    struct map parties, rows;
    const struct party *largest, *rival;
    bool tie;
    struct rankset absent;
    int world;
};

void vote_take(struct vote *vote);
void vote_free(struct vote *vote);

/* On a tie, every party is to blame. */
bool vote_blames(const struct vote *vote, const struct party *party);

#endif
