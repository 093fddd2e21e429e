/* rank-N.log: the events of a rank that has something to report, as text for people. */
#ifndef MPIWHY_KEEPER_RANK_LOG_H
#define MPIWHY_KEEPER_RANK_LOG_H

#include "keeper/folder.h"

/* A zeroed struct has written nothing. */
struct rank_log {
    char name[32];
    uint64_t start_hash;  /* of its first line */
    size_t lasting_bytes; /* of the file, which stay as they are when the ring of events turns */
    uint64_t event_bytes; /* that the record had ever had when it was written */
};

/* Brings the file up to date. Returns 0 or an errno value. */
int rank_log_write(struct rank_log *log, const struct folder *folder, const struct state *record);

/* For a rank whose folder has changed: the next write starts anew. */
void rank_log_remove(struct rank_log *log, const struct folder *folder);

#endif
