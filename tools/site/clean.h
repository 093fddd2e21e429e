/* Deletes the logs of ended jobs. */
#ifndef MPIWHY_SITE_CLEAN_H
#define MPIWHY_SITE_CLEAN_H

#include "load/read/input.h"

#include <stdio.h>

struct clean_request {
    double before; /* jobs that were last active by then; in seconds since 1970 */
    bool failed;   /* also those that are not known to be healthy */
    bool dry_run;
};

/* Prints a line for each job that goes, and then the sums. Returns false if something could not be
 * deleted, once it has said so. */
bool clean_logs(const struct load_request *paths, struct clean_request request, FILE *out);

#endif
