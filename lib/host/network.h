/* Logs the host's ways to its peers, and this process's connections. errno is not preserved. */
#ifndef MPIWHY_HOST_NETWORK_H
#define MPIWHY_HOST_NETWORK_H

#include <netinet/in.h>
#include <stdbool.h>

/* An `interface` event for each address that another host could use. */
void network_log_interfaces(void);

/* A `port` event for each interface that is switched on: its carrier and its error counters. */
void network_log_ports(void);

/* An `ib-port` event for each InfiniBand port. The counters are slow to read. */
void network_log_infiniband(bool with_counters);

/* A `sockets` event with the totals, then a `socket` event for each TCP connection but those on the
 * loopback, up to a limit, with the troubled ones first. */
void network_log_sockets(void);

/* False for what is not an internet address, or is only of use on this host or this link. */
bool network_address_text(const struct sockaddr *address, char text[INET6_ADDRSTRLEN]);

#endif
