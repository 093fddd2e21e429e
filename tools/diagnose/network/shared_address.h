/* One address on several hosts, as a bridge for virtual machines or containers has. Open MPI's TCP
 * transport takes it for a way to the other host, and reaches its own. */
#ifndef MPIWHY_DIAGNOSE_NETWORK_SHARED_ADDRESS_H
#define MPIWHY_DIAGNOSE_NETWORK_SHARED_ADDRESS_H

#include "diagnose/network/hosts.h"
#include "model/findings.h"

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

/* Sets the hint: the option that makes MPI leave those interfaces alone. */
void shared_address_hint(const struct shared_address *shared, struct finding *finding);

#endif
