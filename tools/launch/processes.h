/* Other processes on this host. */
#ifndef MPIWHY_LAUNCH_PROCESSES_H
#define MPIWHY_LAUNCH_PROCESSES_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"

struct captured {
    bool succeeded; /* it started, and exited with 0 in time */
    char *output;   /* both streams, up to about 1 MiB; lasting text */
};

/* Runs a short command in the C locale, with no input, for at most `seconds`. */
struct captured capture(const char *const *argv, double seconds);

typedef ARRAY(pid_t) pid_list;

/* Live descendants of `ancestor`, without `spared` and its own. Release with ARRAY_FREE. */
pid_list descendants_of(pid_t ancestor, pid_t spared);

#endif
