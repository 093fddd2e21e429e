/* From files to the job model. Nothing read is trusted: what is damaged is left out and named
 * among the job's problems, and the rest is loaded. Nothing here prints or writes. */
#ifndef MPIWHY_LOAD_LOAD_H
#define MPIWHY_LOAD_LOAD_H

#include "base/arena.h"
#include "base/strbuf.h"
#include "load/read/input.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

struct job;

/* A job that may still be running is read twice, a moment apart, to see which ranks are alive and
 * which have moved. Returns NULL when nothing can be read, with one line in `error` saying why
 * (no "mpiwhy:", no newline). Release the job with job_destroy. */
struct job *load_job(const struct load_request *request, struct strbuf *error);

struct job_summary {
    const char *id;
    const char *program; /* "" if unknown */
    int size;            /* of the launched world; 0 if unknown */
    bool has_spawned;
    time_t started;
};

/* The jobs under the request's paths, newest first, from a few files of each. */
size_t load_list_jobs(const struct load_request *request, struct arena *arena,
                      struct job_summary **jobs);

#endif
