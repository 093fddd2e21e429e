/* Runs a launcher to its end: passes signals on, ends the job when the monitor asks, and sees that
 * a job which failed or was ended leaves no process on this host. */
#ifndef MPIWHY_LAUNCH_SUPERVISOR_H
#define MPIWHY_LAUNCH_SUPERVISOR_H

#include "launch/monitor.h"

/* The same as timeout(1) and the shell use. */
enum { STATUS_ENDED = 124, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

struct outcome {
    int status; /* the launcher's; 128 + N after signal N; or one of the above */
    enum monitor_verdict verdict;
};

/* For the tool's last act: it leaves signals blocked. */
struct outcome supervise(const struct plan *plan);

/* Says why exec has just failed, and returns the status for that. */
int exec_failure(const char *command);

#endif
