/* Makes a launcher hand variables of this process to every rank, on every host. */
#ifndef MPIWHY_LAUNCH_EXPORTS_H
#define MPIWHY_LAUNCH_EXPORTS_H

#include "launch/launcher.h"

/* Moves into this process's environment the values that the launcher's own options give to
 * MPIWHY_* variables, so that the tool and the ranks agree on them. */
void exports_adopt(const struct words *command, struct launcher launcher);

/* Edits the command so that it exports the variables in `names`. Where its own options set one,
 * this process's value takes its place, but an LD_PRELOAD is added to. Call preload_set first. */
void exports_add(struct words *command, struct launcher launcher, const struct words *names);

#endif
