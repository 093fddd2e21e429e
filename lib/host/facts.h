/* Logs facts about the rank's surroundings. Every function preserves errno; few are
 * async-signal-safe. A fact that cannot be read is left out.
 */
#ifndef MPIWHY_HOST_FACTS_H
#define MPIWHY_HOST_FACTS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* Before PMPI_Init, once the log is open: the host, its interfaces, the limits, the batch job and
 * the settings in the environment. */
void facts_log_start(void);

/* After PMPI_Init. `version` is MPI_Get_library_version's text and `path` the library's file. */
void facts_log_mpi(const char *version, const char *path);

/* From the watchdog, whenever it logs a stall: the rank's TCP connections, and the state and
 * error counters of the host's network and InfiniBand ports. */
void facts_log_network(void);

/* For a rank that fails inside MPI. These two are async-signal-safe. */

/* The room in /dev/shm and in the launcher's session folder. */
void facts_log_room(void);

/* The file that is mapped at the address of a fault, and a GPU that the rank uses. */
void facts_log_mappings(uint64_t address);

/* Their parts, which may change errno. */

/* As facts_log_room, for a folder that is nearly full or out of reach. */
void room_log_if_short(void);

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
