/* Runs a launcher to its end: passes signals on, ends the job when the monitor asks, and sees that
 * a job which failed or was ended leaves no process on this host. */
#ifndef MPIWHY_LAUNCH_SUPERVISOR_H
#define MPIWHY_LAUNCH_SUPERVISOR_H

#include <limits.h>
#include <sys/types.h>

#include "launch/launcher.h"
#include "model/job.h"

/* The monitor reads the logs and prints the reports. It is a process of its own, so that neither
 * its crash nor a file system that stops answering can harm the job or hold up its signals. */

/* The one message from the monitor to the supervisor. The one the other way is the launcher's exit
 * status, or minus the signal that killed it, as an int. */
enum { MONITOR_END_THE_JOB = 'k' };

/* The monitor's exit status. */
enum monitor_verdict { MONITOR_CLEAN = 10, MONITOR_ERRORS, MONITOR_NO_LOGS };

enum monitor_verdict monitor_run(const struct plan *plan, int channel);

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

/* The rest says why a job left no logs, or not those of all its ranks. */

/* A process of the job that was seen on this host with an MPI library loaded. Zero it at first. */
struct sighting {
    char program[PATH_MAX]; /* empty while none was seen */
    bool preloaded;
    bool had_logs; /* the job's logs were seen while it ran */
};

/* Looks among the descendants of `supervisor`, until it has seen one. */
void sighting_update(struct sighting *sighting, pid_t supervisor);

/* For a job that still runs. */
void silence_remark(const struct plan *plan, const struct sighting *sighting, double seconds);

/* For one that has ended. `status` is the launcher's; `unreadable` says why the job's files could
 * not be read, and is NULL if there are none. */
void silence_explain(const struct plan *plan, const struct sighting *sighting, int status,
                     const char *unreadable);

/* For one that has ended and was read. Says nothing if all ranks are on record, or if it knows no
 * reason why they are not. */
void silence_explain_part(const struct plan *plan, const struct job *job);

#endif
