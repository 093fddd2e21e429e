/* Everything that is settled before a job starts. */
#ifndef MPIWHY_LAUNCH_PLAN_H
#define MPIWHY_LAUNCH_PLAN_H

#include "launch/launcher.h"
#include "options/options.h"

enum kill_policy { KILL_NEVER, KILL_TIMEOUT, KILL_CERTAIN };

struct plan {
    struct words command;
    struct launcher launcher;
    struct options options;
    enum kill_policy kill;
    double time_limit; /* in seconds, whatever the job does; 0 for none */
    bool show_notes;   /* a healthy job gets more than its one line */
    char job[32];
};

/* Starts a plan for this command line. The options come from the environment and from what the
 * launcher is told to export; the caller may then change them. */
void plan_init(struct plan *plan, char *const *argv);

/* Gives the job an id, and puts the preload and the options into this process's environment and
 * into the command. Says why and returns false if it cannot. */
bool plan_prepare(struct plan *plan);

void plan_free(struct plan *plan);

#endif
