/* Finds the worlds under some paths, from a few files of each, and ties spawned worlds to their
 * parents. A job is a world with no parent, together with its descendants. */
#ifndef MPIWHY_LOAD_FIND_CATALOG_H
#define MPIWHY_LOAD_FIND_CATALOG_H

#include "base/strbuf.h"
#include "load/read/input.h"
#include "load/read/origin.h"
#include "load/read/request.h"
#include "model/job.h"

/* A folder of a world's files, or one file that the user named. */
struct catalog_part {
    const char *path;
    bool is_folder;
    int log_rank; /* -1 for a file of records */
};

struct catalog_world {
    uint64_t key;              /* differs between any two launches */
    struct origin origin;      /* of one of its ranks */
    const char *folder;        /* the first that was found */
    struct rank_input witness; /* that rank's file */
    ARRAY(struct catalog_part) parts;
    bool named; /* under the paths, and not merely beside them */
    struct catalog_world *parent;
    struct catalog_world *root; /* itself, if it has no parent */
};

struct catalog {
    ARRAY(struct catalog_world *) worlds; /* oldest first */
    ARRAY(struct job_problem) problems;   /* of what could be tied to no world */
    const char *job; /* that was asked for, without slashes at its end; or NULL */
    struct map by_key;
    struct arena arena;
};

/* `catalog` starts zeroed. */
void catalog_scan(struct catalog *catalog, const struct load_request *request);
void catalog_free(struct catalog *catalog);

/* The root of the job that the request asks for. NULL, with the reason in `error`, if none. */
const struct catalog_world *catalog_pick(const struct catalog *catalog,
                                         const struct load_request *request, struct strbuf *error);

#endif
