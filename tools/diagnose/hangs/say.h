/* The phrases that findings of hangs are made of. */
#ifndef MPIWHY_DIAGNOSE_HANGS_SAY_H
#define MPIWHY_DIAGNOSE_HANGS_SAY_H

#include "diagnose/hangs/hang.h"

/* What follows "waits for": "a message from rank 2 with tag 6". */
const char *say_need(struct hang *hang, const struct wait *wait, const struct need *need);

/* "rank 0 waits in MPI_Waitany at main.c:15 for a message from rank 2 with tag 6 (MPI_Irecv at
 * main.c:13)". */
const char *say_wait(struct hang *hang, const struct wait *wait, const struct need *need);

#endif
