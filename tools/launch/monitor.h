/* Follows a running job, reports its hangs on standard error, and decides when to end it. `run` and
 * mpiwhy-monitor both do that with this, each in a process of its own, so that neither its crash
 * nor a file system that stops answering can harm the job. */
#ifndef MPIWHY_LAUNCH_MONITOR_H
#define MPIWHY_LAUNCH_MONITOR_H

#include "launch/pace.h"
#include "launch/words.h"

enum { MONITOR_SAMPLE_MS = 500 };

struct findings;

/* Set what comes first, and zero the rest. */
struct monitor {
    struct watcher *watcher;
    struct pace pace;
    int kill;           /* KILL_NEVER and the like */
    bool is_mute;       /* it prints no report */
    bool is_unasked;    /* nobody ran it: it gives only the verdict, and none on a slow phase */
    unsigned guesses;   /* how many more uncertain hangs it may report */
    double awake_since; /* since when the job is known not to have been suspended */

    struct words reported;    /* the causes printed so far */
    double reported_stall;    /* the age of a stall that was printed and may yet end; or 0 */
    const char *job, *folder; /* lasting text, once anything has been printed */
    bool must_end;            /* it has said that the job is being ended, and the caller does so */
};

/* Call it every MONITOR_SAMPLE_MS. Returns whether the job has any logs yet. */
bool monitor_look(struct monitor *monitor);

/* Takes back the report of a hang, if there was one. */
void monitor_saw_progress(struct monitor *monitor);

/* Returns true as soon as there is something to read from `channel`. */
bool monitor_wait(struct monitor *monitor, int channel, int milliseconds);

/* The whole report, on standard error. */
void monitor_print_report(const struct job *job, const struct findings *findings, bool one_line,
                          int launcher_status);

#endif
