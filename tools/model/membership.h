/* Puts communicators, files and windows together from what each member recorded. */
#ifndef MPIWHY_MODEL_MEMBERSHIP_H
#define MPIWHY_MODEL_MEMBERSHIP_H

#include "model/job.h"

/* Fills in the job's teams. A rank whose record contradicts an earlier rank's is left out of that
 * team, and both are marked damaged. Returns false if teams had to be left out because together
 * they claim far more members than there are records. */
bool membership_assemble(struct job *job);

#endif
