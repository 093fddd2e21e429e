/* Hosts that are in more failed jobs than their share of jobs explains.
 *
 * A job is compared only with its like: those of the same user, program and number of hosts. Were
 * hosts of no account, the failures among like jobs would fall on a host's as in a draw from an
 * urn. The sum of those draws is worked out exactly, as in the exact Cochran-Mantel-Haenszel test.
 */
#ifndef MPIWHY_SITE_JOBS_RECURRING_H
#define MPIWHY_SITE_JOBS_RECURRING_H

#include "site/jobs/summary.h"

struct recurring_host {
    const char *name;
    size_t jobs, failed;    /* of those that a host could have made fail */
    size_t blamed;          /* failures in which it had a rank of the first finding */
    size_t users, programs; /* of the failed jobs */
    double expected;        /* failures, at the rate of like jobs */
    double chance;          /* that some host does as badly by luck */
};

typedef ARRAY(struct recurring_host) recurring_hosts;

/* The surest first. */
recurring_hosts recurring_find(const struct summary *jobs, size_t count);

#endif
