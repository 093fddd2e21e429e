/* Logs facts about the rank's surroundings. Every function preserves errno; none is
 * async-signal-safe. A fact that cannot be read is left out.
 */
#ifndef MPIWHY_HOST_FACTS_H
#define MPIWHY_HOST_FACTS_H

/* Before PMPI_Init, once the log is open: the host, its interfaces, the limits, the batch job and
 * a fixed list of variables. */
void facts_log_start(void);

/* After PMPI_Init. `version` is MPI_Get_library_version's text and `path` the library's file. */
void facts_log_mpi(const char *version, const char *path);

/* From the watchdog, whenever it logs a stall: the rank's TCP connections, and the state and
 * error counters of the host's network and InfiniBand ports. */
void facts_log_network(void);

#endif
