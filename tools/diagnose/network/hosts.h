/* The hosts of a job, each with one rank whose log speaks for it. */
#ifndef MPIWHY_DIAGNOSE_NETWORK_HOSTS_H
#define MPIWHY_DIAGNOSE_NETWORK_HOSTS_H

#include "base/map.h"
#include "model/job.h"

struct host {
    const struct rank *rank;
    int rank_count; /* of all worlds */
};

struct hosts {
    ARRAY(struct host) list; /* in the order of their first ranks */
    struct map by_name;
};

void hosts_gather(struct hosts *hosts, const struct job *job);
void hosts_free(struct hosts *hosts);

/* The name of the first host that has this address, or NULL. Linear in the hosts. */
const char *hosts_owner_of(const struct hosts *hosts, const char *address);

/* The rank's `interface` event with this address, or NULL. */
const struct job_event *rank_interface(const struct rank *rank, const char *address);

#endif
