/* Makes the job model from a job's files, once it is known which they are. */
#ifndef MPIWHY_LOAD_READ_ASSEMBLE_H
#define MPIWHY_LOAD_READ_ASSEMBLE_H

#include "base/strbuf.h"
#include "load/read/input.h"
#include "load/read/liveness.h"
#include "load/symbols/symbols.h"
#include "model/job.h"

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
    struct arena arena; /* for the strings of all these */
};

void job_input_free(struct job_input *input);

/* Frees `input`. Shares `symbols`, or with NULL makes its own. `request` may be NULL, and serves
 * only to report progress. Returns NULL, with the reason in `error`, if no file was of use. */
struct job *assemble_job(struct job_input *input, enum job_presence presence,
                         struct symbols *symbols, const struct load_request *request,
                         struct strbuf *error);

#endif
