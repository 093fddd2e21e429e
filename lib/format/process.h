/* Another process on this host, as /proc shows it. Async-signal-safe; may change errno. */
#ifndef MPIWHY_FORMAT_PROCESS_H
#define MPIWHY_FORMAT_PROCESS_H

#include <sys/types.h>

enum process_state { PROCESS_RUNS, PROCESS_STOPPED, PROCESS_GONE };

enum process_state process_state(pid_t pid);

#endif
