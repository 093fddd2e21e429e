/* A crash before MPI_Init, in a process that is linked to MPI and has a rank from a launcher. Until
 * then it has no back end, file or thread of ours. */
#ifndef MPIWHY_FRONT_EARLY_H
#define MPIWHY_FRONT_EARLY_H

#include <stdbool.h>

/* Whether the process is linked to MPI or has a rank, so that its threads may come to matter. */
bool early_may_become_rank(void);

/* At an exit: records the fault whose handler is calling it, if any. Async-signal-safe. */
void early_exiting(int status);

#endif
