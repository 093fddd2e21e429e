/* The hosts of a job, each with one rank whose log speaks for it. */
#ifndef MPIWHY_DIAGNOSE_NETWORK_HOSTS_H
#define MPIWHY_DIAGNOSE_NETWORK_HOSTS_H

#include "base/map.h"
#include "model/findings.h"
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

/* One address on several hosts, as a bridge for virtual machines or containers has. Open MPI's TCP
 * transport takes it for a way to the other host, and reaches its own. */

struct shared_address {
    const struct rank *rank; /* on one of the hosts */
    const struct job_event *interface;
    const char *other_host;
    size_t host_count;
    const char *names; /* of all interfaces with such an address: "virbr0,docker0" */
};

/* False if there is none that the job's settings allow MPI to use. */
bool shared_address_find(const struct hosts *hosts, struct arena *arena,
                         struct shared_address *shared);

/* Whether two ranks on different hosts have such an address in common. */
bool shared_address_between(const struct rank *a, const struct rank *b);

/* Whether the rank's MPI is one that goes wrong, and has no better transport than TCP. */
bool shared_address_harms(const struct rank *rank);

/* "virbr0 has the address 192.168.122.1 on both nodea and nodeb" */
const char *shared_address_text(const struct shared_address *shared, struct arena *arena);

/* Sets the hint: the option that makes MPI leave those interfaces alone. `said` is what MPI wrote
 * about the address, or "". */
void shared_address_hint(const struct shared_address *shared, const char *said,
                         struct finding *finding);

#endif
