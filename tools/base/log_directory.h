/* The folders that the log directory's name stands for, in a tree that users may share.
 *
 * The part before the first placeholder is the site's or the user's own choice, and is trusted.
 * Below it, a name that another user has taken is passed over for NAME.UID, then NAME.UID.1 and so
 * on, because a folder's owner could replace what is in it. */
#ifndef MPIWHY_BASE_LOG_DIRECTORY_H
#define MPIWHY_BASE_LOG_DIRECTORY_H

#include "base/arena.h"
#include "base/array.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Who may read a new folder besides its owner. A zeroed struct means nobody. */
struct sharing {
    bool has_group;
    gid_t group;
    int error; /* the errno value of the latest folder that could not be shared, or 0 */
};

/* `group` is a name, a number or "". False if there is no such group. */
bool sharing_find(struct sharing *sharing, const char *group);

/* Makes the directory of this user's job `job`, and leaves its name in `path`. It is today's,
 * unless another host has made `folder`, which may be NULL, just before midnight. Returns 0 or an
 * errno value. */
int log_directory_make(const char *pattern, const char *job, const char *folder,
                       struct sharing *sharing, char path[PATH_MAX]);

/* Makes a job's folder, or takes the one that another of its hosts has made, and gives the owner
 * that the file system shows for it. EEXIST if anyone else could have written there. */
int log_directory_make_folder(const char *path, struct sharing *sharing, uid_t *owner);

/* Adds the readable directories that a name with placeholders stands for. `job` may be NULL. */
typedef ARRAY(const char *) log_directories;
void log_directory_find(const char *pattern, const char *job, bool every_user, struct arena *arena,
                        log_directories *found);

#endif
