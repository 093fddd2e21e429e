/* Finds the worlds under some paths, from a few files of each, and ties spawned worlds to their
 * parents. A job is a world with no parent, together with its descendants. */
#ifndef MPIWHY_LOAD_FIND_CATALOG_H
#define MPIWHY_LOAD_FIND_CATALOG_H

#include "load/read/assemble.h"

#include <sys/stat.h>

/* A folder of a world's files, or one file that the user named. */
struct catalog_part {
    const char *path;
    bool is_folder;
    int log_rank;      /* -1 for a file of records */
    int depth;         /* below the path that was given */
    uint64_t identity; /* of the folder, from file_identity */
};

struct catalog_world {
    uint64_t key;              /* of its job, world and clash */
    struct origin origin;      /* of one of its ranks */
    const char *folder;        /* the first that was found */
    struct rank_input witness; /* that rank's file */
    ARRAY(struct catalog_part) parts;
    uid_t owner; /* of `folder` */
    bool named;  /* under the paths, and not merely beside them */
    struct catalog_world *parent;
    struct catalog_world *root;           /* itself, if it has no parent */
    ARRAY(struct catalog_world *) family; /* of a root: itself first, and parents before children */
    struct catalog_world *next_of_same_key; /* a launcher's ids come round again */
};

struct catalog {
    ARRAY(struct catalog_world *) worlds; /* oldest first */
    ARRAY(struct job_problem) problems;   /* of what could be tied to no world */
    const char *job;  /* that was asked for, without slashes at its end; or NULL */
    bool skips_links; /* set before the scan, if wanted */
    void (*progress)(size_t done, size_t total, void *context); /* likewise; in folders */
    void *context;
    size_t closed_folders; /* that the caller may not open */
    struct map by_key;
    struct arena arena;
};

/* `catalog` starts zeroed. */
void catalog_scan(struct catalog *catalog, const struct load_request *request);
void catalog_free(struct catalog *catalog);

/* The root of the job that the request asks for. NULL, with the reason in `error`, if none. */
const struct catalog_world *catalog_pick(const struct catalog *catalog,
                                         const struct load_request *request, struct strbuf *error);

/* Orders the worlds by age, and sets each one's parent, root and family. There is no cycle. */
void lineage_trace(struct catalog *catalog);

uint64_t file_identity(const struct stat *status);

/* A file of a world: "host-NAME.record", "rank-N.log", or format 1's "rank-N.state". */
struct rank_file_name {
    int rank; /* -1 for a host's file */
    bool is_state;
};

bool rank_file_name_parse(const char *name, struct rank_file_name *parsed);

/* "rank-N.state.gz" and the like. */
bool rank_file_name_is_compressed(const char *name);
#define COMPRESSED_COMPLAINT "is compressed, and must be unpacked first"

/* A world's folder: "JOB.WORLD" or "JOB.WORLD.CLASH". */
struct folder_name {
    size_t job_length;
    uint64_t world;
    long clash; /* 0 if there was none */
};
bool folder_name_parse(const char *name, struct folder_name *parsed);

/* The same for a folder's path, also when that is "." or a link. */
bool folder_real_name_parse(const char *folder, struct folder_name *name);

/* Lists every file of one job. `input` starts zeroed, and does not depend on the catalog
 * afterwards. Ranks are in order. */
void listing_make(struct job_input *input, const struct catalog_world *root);

/* Likewise, but it opens the files of only so many hosts of each world. */
void listing_sample(struct job_input *input, const struct catalog_world *root, size_t most_hosts);

/* The same for the job that the request asks for, with the problems of its paths.
 * False, with the reason in `error`, if none. */
bool listing_find(struct job_input *input, const struct load_request *request,
                  struct strbuf *error);

#endif
