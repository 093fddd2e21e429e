/* One job in a few lines: all that `jobs` and `clean` need of it. */
#ifndef MPIWHY_SITE_JOBS_SUMMARY_H
#define MPIWHY_SITE_JOBS_SUMMARY_H

#include "load/find/job_files.h"

#include <jansson.h>

struct summary_host {
    const char *name;
    int cores;
    bool blamed; /* it has a rank of the first finding */
};

/* Text is safe to show. */
struct summary {
    const char *id, *folder, *user;
    const char *program;  /* its path; "" if unknown */
    const char *batch_id; /* or NULL */
    const char *status;   /* as in merge's JSON, or "suspended" */
    const char *verdict;  /* "healthy", "fault" or "unknown" */
    /* Of the first error or warning; or, in a job that failed without one, of the note on its kill.
     * Failing that, such a job's kind and rule are "unexplained". Otherwise NULL. */
    const char *kind, *rule, *severity, *layer;
    const char *words; /* its summary, or else what is not known; NULL for a healthy job */
    int size, worlds;
    json_int_t started; /* seconds since 1970 */
    double seconds, stalled_seconds, core_hours;
    int running, failed; /* each yes or no; a job that hangs is both */
    struct summary_host *hosts;
    size_t host_count;

    /* Of its files. The cache keeps only the stamp. */
    struct job_files files;
    enum files_life life;
    bool mapped;
};

/* Loads and diagnoses the job, and fills in what its records tell. Returns false, with the reason
 * in `words`, if no file is of use. Any thread may call. */
bool summary_read(struct summary *summary, const struct catalog_world *root, struct arena *arena);

/* In seconds since 1970. A mapped file may bear the date at which its job started. */
double summary_last_active(const struct summary *summary);

static inline double summary_lost_hours(const struct summary *summary)
{
    return summary->failed ? summary->core_hours : 0;
}

json_t *summary_to_json(const struct summary *summary);
bool summary_from_json(struct summary *summary, json_t *object, struct arena *arena);

#endif
