/* Reads a job's logs while it runs and when it has ended, and prints the reports. The monitor is a
 * process of its own, so that neither its crash nor a file system that stops answering can harm the
 * job or hold up its signals. */
#ifndef MPIWHY_LAUNCH_MONITOR_H
#define MPIWHY_LAUNCH_MONITOR_H

#include "launch/plan.h"

/* The one message from the monitor to the supervisor. The one the other way is the launcher's exit
 * status, or minus the signal that killed it, as an int. */
enum { MONITOR_END_THE_JOB = 'k' };

/* The monitor's exit status. */
enum monitor_verdict { MONITOR_CLEAN = 10, MONITOR_ERRORS, MONITOR_NO_LOGS };

enum monitor_verdict monitor_run(const struct plan *plan, int channel);

#endif
