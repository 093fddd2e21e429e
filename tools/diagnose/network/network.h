/* What the ranks' sockets, ports and addresses say about the network. Trouble there accuses it;
 * clean sockets do not clear it. */
#ifndef MPIWHY_DIAGNOSE_NETWORK_NETWORK_H
#define MPIWHY_DIAGNOSE_NETWORK_NETWORK_H

#include "model/findings.h"
#include "model/job.h"

/* True if what this rank has sent may be held up in the network. Takes constant time. */
bool network_suspect(const struct job *job, int world, int rank);

/* Sets the layer of a finding whose ranks wait in matching calls, and adds the evidence. Replaces
 * the hint, and the summary too, where it knows better. */
void network_explain(const struct job *job, struct finding *transport);

/* For any failure inside MPI: blames an address that several hosts have, if MPI may be using it. */
bool network_blame_setup(const struct job *job, struct finding *finding);

#endif
