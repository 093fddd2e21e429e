/* A world's folder, as one keeper writes in it.
 *
 * The folder is DIR/JOB.WORLD, with WORLD as 16 hexadecimal digits. When it holds another launch's
 * record of the same rank on this host it is DIR/JOB.WORLD.N, and a job id that was not given
 * becomes JOB.N. The host's file is host-NAME.record, or host-NAME.N.record beside another
 * keeper's.
 *
 * Whatever the umask, only the owner and the support group may read them. A folder that anyone else
 * could have written in counts as a clash, and no symbolic link is followed below the directory.
 * Functions that return int return 0 or an errno value.
 */
#ifndef MPIWHY_KEEPER_FOLDER_H
#define MPIWHY_KEEPER_FOLDER_H

#include "base/log_directory.h"
#include "format/state.h"

#include <limits.h>

struct folder {
    char path[PATH_MAX];
    char job[STATE_NAME];
    uint64_t world;
    char host_file[NAME_MAX + 1];
    uid_t owner;
    struct sharing sharing; /* set before folder_create */
};

/* "JOB.WORLD", for the caller to free. */
char *folder_name_of(const struct state_header *rank);

/* Makes the folder for the rank's world, and an empty host's file in it. */
int folder_create(struct folder *folder, const char *directory, const struct state_header *rank,
                  bool job_is_given);

/* These are as openat, unlinkat and renameat. folder_open returns -1 with errno set. */
int folder_open(const struct folder *folder, const char *name, int flags);
void folder_remove(const struct folder *folder, const char *name);
int folder_rename(const struct folder *from, const char *old_name, const struct folder *to,
                  const char *new_name);

/* Writes all of the bytes. */
int write_whole(int file, const char *bytes, size_t length, size_t offset);

/* rank-N.log: the events of a rank that has something to report, as text for people. A zeroed
 * struct has written nothing. */
struct rank_log {
    char name[32];
    uint64_t start_hash;  /* of its first line */
    size_t lasting_bytes; /* of the file, which stay as they are when the ring of events turns */
    uint64_t event_bytes; /* that the record had ever had when it was written */
};

/* Brings the file up to date. */
int rank_log_write(struct rank_log *log, const struct folder *folder, const struct state *record);

/* For a rank whose folder has changed: the next write starts anew. */
void rank_log_remove(struct rank_log *log, const struct folder *folder);

#endif
