/* The phrases that findings of hangs are made of. Each lasts as long as the hang. */
#ifndef MPIWHY_DIAGNOSE_HANGS_SAY_H
#define MPIWHY_DIAGNOSE_HANGS_SAY_H

#include "diagnose/hangs/hang.h"

const char *words(struct hang *hang, const char *format, ...) PRINTF_LIKE(2, 3);

/* "rank 3", "ranks 0-1 of spawned world 2". */
const char *say_rank(struct hang *hang, const struct rank *rank);
const char *say_ranks(struct hang *hang, int world, const struct rankset *ranks);

/* "relax() at main.c:9"; " at main.c:9", or "" for NULL. */
const char *say_place(struct hang *hang, const struct place *place);
const char *say_at(struct hang *hang, const struct place *place);

const char *say_call(struct hang *hang, const struct rank *rank, const struct state_call *call);
const char *say_team(struct hang *hang, const struct rank *rank, uint64_t team);
const char *say_peer(struct hang *hang, const struct rank *rank, uint64_t team, int32_t peer);
const char *say_tag(struct hang *hang, int32_t tag);

/* " on" and the team, or "" for MPI_COMM_WORLD. */
const char *say_on(struct hang *hang, const struct rank *rank, uint64_t team);

/* What follows "waits for": "a message from rank 2 with tag 6". */
const char *say_need(struct hang *hang, const struct wait *wait, const struct need *need);

/* "rank 0 waits in MPI_Waitany at main.c:15 for a message from rank 2 with tag 6 (MPI_Irecv at
 * main.c:13)". */
const char *say_wait(struct hang *hang, const struct wait *wait, const struct need *need);

#endif
