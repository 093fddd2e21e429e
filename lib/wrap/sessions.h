/* Which uses of MPI are open in the process: that of MPI_Init, and any number of sessions. The rank
 * is recorded from the start of the first to the end of the last. Changed only while editing. */
#ifndef MPIWHY_WRAP_SESSIONS_H
#define MPIWHY_WRAP_SESSIONS_H

#include "wrap/library.h"

/* Whether MPI_COMM_WORLD and MPI_COMM_SELF may be used. */
bool sessions_have_world(void);
void sessions_set_world(bool is_open);

void sessions_add(MPI_Session session, uint64_t site);
/* False for a handle that is no open session. Sets `site` to what it was added with. */
bool sessions_remove(MPI_Session session, uint64_t *site);

/* Of sessions, and MPI_Init's. */
unsigned sessions_count_uses(void);

/* A new group of all the world's processes, from whichever use is open; or 0. */
MPI_Group sessions_make_world_group(void);

/* Has an open session, if there is one, pass the error to a handler that ends the job. */
void sessions_call_handler(MPI_Errhandler handler, int code);

#endif
