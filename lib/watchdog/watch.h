/* The watchdog: one thread that keeps the coarse clock and the heartbeat, samples the current
 * call, saves stacks when the rank goes quiet, and logs stalls. All calls keep errno. */
#ifndef MPIWHY_WATCHDOG_WATCH_H
#define MPIWHY_WATCHDOG_WATCH_H

/* Call before PMPI_Init, from the thread that calls it, after recorder_start().
 * If no thread can be made, it says so and the job goes on. A forked child has no watchdog. */
void watch_start(void);

/* Call as soon as PMPI_Init has returned. Threads that MPI made since watch_start() are its own. */
void watch_init_done(void);

/* Call after PMPI_Finalize has returned, before the state is closed. Logs the end of a stall that
 * was still open. Waits only briefly for a watchdog that is stuck in storage, so the state's memory
 * must stay mapped. Harmless when there is no watchdog. */
void watch_stop(void);

/* After watch_stop(), for a process that starts MPI again. */
void watch_resume(void);

/* The calls of <mpiwhy.h>. Any thread may make them at any time, also before watch_start(). */
void watch_set_phase(const char *name, long long step);
double watch_set_timeout(double seconds);
void watch_write_stacks(const char *reason);

#endif
