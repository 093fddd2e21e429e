/* The two ends of a spawn or a connection cannot always agree on an id for their communicator.
 * This gives both ends the same one, but only where a single pairing fits the records. */
#ifndef MPIWHY_LOAD_READ_BRIDGES_H
#define MPIWHY_LOAD_READ_BRIDGES_H

#include "model/job.h"

/* Renames teams in all that is loaded, before membership is assembled. `renamed` starts empty,
 * and is for what is read later. */
void bridges_join(struct job *job, struct map *renamed);

/* The id that a team has after joining. */
uint64_t bridges_id(const struct map *renamed, uint64_t id);

#endif
