/* Everything that is settled before a job starts. */
#ifndef MPIWHY_LAUNCH_PLAN_H
#define MPIWHY_LAUNCH_PLAN_H

#include "launch/launcher.h"
#include "options/options.h"

struct plan {
    struct words command;
    struct launcher launcher;
    struct options options;
    double time_limit; /* in seconds, whatever the job does; 0 for none */
    bool show_notes;   /* a healthy job gets more than its one line */
    char job[32];
};

/* Starts a plan for this command line. The options come from the environment, then from what the
 * launcher is told to export, then from the texts in `given` that are not NULL. */
void plan_init(struct plan *plan, char *const *argv, const char *const given[OPTION_COUNT]);

/* Gives the job an id, and puts the preload and the options into this process's environment and
 * into the command. Says why and returns false if it cannot. */
bool plan_prepare(struct plan *plan);

#endif
