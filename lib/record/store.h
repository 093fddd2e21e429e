/* How the rank's state and log get to disk.
 *
 * One thread, named STORE_THREAD_NAME, does all the file work, with descriptors of its own that
 * the program can neither see nor close. Other threads wait for it only for a bounded time, and no
 * longer at all once storage has stopped answering. A failure is said once on standard error;
 * nothing here fails, and errno is preserved. All but store_open and store_joined may be called
 * from a signal handler, and do nothing before store_open or in a forked child.
 *
 * Hidden files in a world's folder are the store's own: readers skip them.
 */
#ifndef MPIWHY_RECORD_STORE_H
#define MPIWHY_RECORD_STORE_H

#include <stdbool.h>
#include <sys/types.h>

#include "record/identity.h"

#define STORE_THREAD_NAME "mpiwhy-store"

struct state;

enum store_mode { STORE_AUTO, STORE_MAPPED, STORE_BUFFERED };

/* Call before PMPI_Init. Returns the state, zeroed but for its header; later calls return the
 * same. The address never changes and stays writable whatever happens to the file. The contents
 * are not as safe: they turn to zeros when the file is truncated and in a forked child, so check
 * any index read back from them, and never loop until they change. */
struct state *store_open(const char *directory, enum store_mode mode);

/* Call after PMPI_Init with the rank and size in MPI_COMM_WORLD. Moves the files if need be. */
void store_joined(int rank, int size);

/* Asks for buffered state to be written out, and returns at once: for a rank that has gone quiet.
 * The store does so unasked once a minute. The file is replaced whole, never overwritten. */
void store_write_soon(void);

/* Writes out state and log, and waits a few seconds at most: for a rank that may be about to end.
 * Call it after the last change to the state. It may be called any number of times. */
void store_finish(void);

/* For a SIGBUS handler, with si_addr. Returns true if the fault was in the state's file and has
 * been repaired: the handler then just returns. A thread that touches the state must therefore
 * leave SIGBUS unblocked. */
bool store_recover(const void *address);

/* True when the state reaches disk only by being written out. */
bool store_is_buffered(void);
/* True in a child forked after store_open, whose ending is not the rank's. */
bool store_is_forked(void);

const struct identity *store_identity(void);
/* The log directory as an absolute path. */
const char *store_directory(void);
/* The world's folder in it; NULL while there is none. */
const char *store_folder(void);
/* The statfs type of the log directory; 0 while it is not known. Spares callers a statfs that
 * could hang. */
long store_file_system(void);
/* The kernel's id of the store's thread; 0 if there is none. */
pid_t store_thread_id(void);

#endif
