/* Makes the job model from a job's files, once it is known which they are. */
#ifndef MPIWHY_LOAD_READ_ASSEMBLE_H
#define MPIWHY_LOAD_READ_ASSEMBLE_H

#include "base/strbuf.h"
#include "load/read/input.h"
#include "load/symbols/symbols.h"
#include "model/job.h"

/* What the reader knows of the job by other means than its files. */
enum job_presence {
    JOB_AT_REST,  /* the files cannot change, so they are read once */
    JOB_UNKNOWN,  /* worth waiting for a copy to be renewed, where nothing else tells */
    JOB_FOLLOWED, /* it is read again and again, and taken to run while its copies are recent */
    JOB_GLANCED,  /* the same, but one of many: no copy is waited for */
    JOB_ENDED,
    JOB_SUCCEEDED, /* ... so a copy that shows a rank waiting is out of date */
};

struct world_input {
    const char *folder;
    uint64_t key;                   /* 0 accepts files of any world */
    int parent;                     /* index of an earlier world, or -1 */
    uint64_t parent_comm;           /* 0 if unknown */
    ARRAY(struct rank_input) ranks; /* by rising number */
};

struct job_input {
    const char *id;
    ARRAY(struct world_input) worlds; /* the launched one first */
    ARRAY(struct job_problem) problems;
    bool is_sample;         /* some hosts were left out */
    struct arena arena;     /* for the strings of all these; the job takes it over */
    struct arena log_paths; /* ... but not this one */
};

void job_input_free(struct job_input *input);

/* Frees `input`. Shares `symbols`, or with NULL makes its own. `request` may be NULL, and serves
 * only to report progress. Returns NULL, with the reason in `error`, if no file was of use. */
struct job *assemble_job(struct job_input *input, enum job_presence presence,
                         struct symbols *symbols, const struct load_request *request,
                         struct strbuf *error);

/* The rest are its steps. */

/* Sets `life` and `moved` of ranks that have all been read once, which took `reading_seconds`. For
 * a job that is not running it rereads only a sample. Returns false if ranks ended meanwhile: the
 * first reading is then out of date, and would show as survivors those that merely died last. */
bool liveness_check(struct rank *ranks, size_t count, enum job_presence presence,
                    double reading_seconds);

/* The job model's source: goes back to a rank's record for what was not loaded. Takes over one hold
 * on `symbols`. */
struct job_source *on_demand_create(struct symbols *symbols);

/* For bridges_join to fill: the teams that have changed their id since the files were written. */
struct map *on_demand_renamed(struct job_source *source);

/* Renames teams in all that is loaded, before membership is assembled. `renamed` starts empty,
 * and is for what is read later. */
void bridges_join(struct job *job, struct map *renamed);

/* The id that a team has after joining. */
uint64_t bridges_id(const struct map *renamed, uint64_t id);

#endif
