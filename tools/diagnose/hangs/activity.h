/* What a rank does while it is outside MPI, from the watchdog's looks at its threads. */
#ifndef MPIWHY_DIAGNOSE_HANGS_ACTIVITY_H
#define MPIWHY_DIAGNOSE_HANGS_ACTIVITY_H

#include "diagnose/hangs/hang.h"

/* The thread that the others are likely to be waiting for; NULL if there was no look. */
const struct rank_stack *activity_thread(const struct rank *rank);

/* What follows "is": "computing", "blocked in read() on /data/in". Accepts NULL. */
const char *say_activity(struct hang *hang, const struct rank_stack *thread);

/* Adds evidence for each thread of the rank that is held up by another of its threads, and that
 * thread's site. Returns true if one waits for a mutex. */
bool activity_note_locks(struct hang *hang, struct finding *finding, const struct rank *rank);

#endif
