/* The phrases and evidence that findings of hangs are made of. */
#ifndef MPIWHY_DIAGNOSE_HANGS_SAY_H
#define MPIWHY_DIAGNOSE_HANGS_SAY_H

#include "diagnose/hangs/hang.h"

/* What follows "waits for": "a message from rank 2 with tag 6". */
const char *say_need(struct hang *hang, const struct wait *wait, const struct need *need);

/* The same for a partitioned request. */
const char *say_partitions(struct hang *hang, const struct rank *rank,
                           const struct state_call *call);

/* "rank 0 waits in MPI_Waitany at main.c:15 for a message from rank 2 with tag 6 (MPI_Irecv at
 * main.c:13)". */
const char *say_wait(struct hang *hang, const struct wait *wait, const struct need *need);

/* Adds the sites of the waiting ranks that the finding does not blame, and says where they are. */
void hang_add_bystanders(struct hang *hang, struct finding *finding);

/* Says what keeps a finding that is not certain from being so. */
void hang_note_doubt(struct hang *hang, struct finding *finding);

/* What a rank does while it is outside MPI, from the watchdog's looks at its threads. */

/* The thread that the others are likely to be waiting for; NULL if there was no look. */
const struct rank_stack *activity_thread(const struct rank *rank);

/* What follows "is": "computing", "blocked in read() on /data/in". Accepts NULL. */
const char *say_activity(struct hang *hang, const struct rank_stack *thread);

/* Adds evidence for each thread of the rank that is held up by another of its threads, and that
 * thread's site. Returns true if one waits for a mutex. */
bool activity_note_locks(struct hang *hang, struct finding *finding, const struct rank *rank);

/* Why a send or receive lacks its other half, although the program seems to provide one. */

/* Adds evidence, a site and a hint for a persistent request that was not started, a wildcard that
 * took the message, or a probe that holds it. Returns false if there is none of these. */
bool near_miss_note(struct hang *hang, struct finding *finding, const struct wait *wait,
                    const struct need *need);

/* Where an outstanding message was sent from. */

struct origin {
    const char *call;          /* NULL if unknown */
    const struct place *place; /* likewise */
};

/* Fetches the sender's history, so it is for a few messages only. */
struct origin origin_find(const struct message *message);

#endif
