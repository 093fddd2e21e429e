/* Sorts the members of a disputed team by the call that each made, to find the minority. */
#ifndef MPIWHY_DIAGNOSE_HANGS_VOTE_H
#define MPIWHY_DIAGNOSE_HANGS_VOTE_H

#include "diagnose/hangs/hang.h"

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
