/* The functions that <mpiwhy.h> looks up. They pass calls on to the back end. */
#ifndef MPIWHY_FRONT_API_H
#define MPIWHY_FRONT_API_H

#include "front/front.h"

EXPORTED void mpiwhy_v1_phase(const char *name, long step);
EXPORTED double mpiwhy_v1_set_timeout(double seconds);
EXPORTED void mpiwhy_v1_write_stacks(const char *reason);

/* Call once front_backend() is set: passes on what the program said before its first MPI call. */
void api_backend_loaded(void);

#endif
