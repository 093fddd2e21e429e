/* Stores the records of one world's ranks on one host, and outlives them. The ranks never wait for
 * storage, so this process may: it holds none of the job's pipes. */
#ifndef MPIWHY_KEEPER_KEEPER_H
#define MPIWHY_KEEPER_KEEPER_H

/* Serves the ranks that connect to the socket, and returns when all are gone. LINK_WAKE_SIGNAL
 * must be blocked, and have a handler. */
void keeper_run(int listener);

#endif
