/* What the rank has made of its processor and its network, for comparing runs. Both functions
 * preserve errno; neither is async-signal-safe. */
#ifndef MPIWHY_HOST_USAGE_H
#define MPIWHY_HOST_USAGE_H

/* On the thread that has just initialised MPI, which is the one to be measured. */
void usage_start(void);

/* Logs the totals since then. */
void usage_log(void);

#endif
