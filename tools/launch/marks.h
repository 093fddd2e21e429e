/* What has been said of a job, or done to it, as empty files in the folder of its launched world.
 * They are how its hosts, `run` and a scheduler's epilog avoid saying anything twice. */
#ifndef MPIWHY_LAUNCH_MARKS_H
#define MPIWHY_LAUNCH_MARKS_H

#include <stdbool.h>

enum mark {
    MARK_JUDGING, /* one host has taken it on to say why the job is ending */
    MARK_VERDICT, /* that has been said */
    MARK_HANG,    /* a hang has been reported, and has not ended since */
    MARK_KILL,    /* mpiwhy is ending the job */
};

/* False only if it was set already: where nothing can be written, everyone is the first. A folder
 * of "" takes no marks. */
bool mark_set(const char *folder, enum mark mark);

bool mark_is_set(const char *folder, enum mark mark);
void mark_clear(const char *folder, enum mark mark);

#endif
