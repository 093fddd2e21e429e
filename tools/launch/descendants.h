/* The processes on this host that come from a given one. */
#ifndef MPIWHY_LAUNCH_DESCENDANTS_H
#define MPIWHY_LAUNCH_DESCENDANTS_H

#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(pid_t) pid_list;

/* Live descendants of `ancestor`, without `spared` and its own. Release with ARRAY_FREE. */
pid_list descendants_of(pid_t ancestor, pid_t spared);

#endif
