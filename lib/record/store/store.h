/* Where the rank's record is kept.
 *
 * The rank only ever writes to memory. Its host's keeper, a process of its own, does all the file
 * work, so storage that hangs or fails cannot hold the rank, and a rank that is killed or stopped
 * is still on record. On local storage that memory is a part of the host's file; elsewhere the
 * keeper copies it.
 *
 * A failure is said once on standard error; nothing here fails, and errno is preserved. All but
 * store_joined may be called from a signal handler, and do nothing before store_open or in a forked
 * child.
 */
#ifndef MPIWHY_RECORD_STORE_STORE_H
#define MPIWHY_RECORD_STORE_STORE_H

#include "format/link.h"
#include "options/options.h"
#include "record/store/identity.h"

/* Before store_open: who may read the files, and what is done about a job that fails. The options
 * must last. Without them the files are private, and nothing is done. */
void store_configure(const struct options *options);

/* Call once, before PMPI_Init. `keeper` is the program's path, or NULL for the one beside this
 * library. Returns an empty record, whose address stays writable whatever happens to the file. Its
 * contents are not as safe: they turn to zeros when the file is truncated and in a forked child, so
 * check any index read back from them, and never loop until they change. In a signal handler,
 * `storage` must not be LINK_MAP_IF_LOCAL. */
struct state *store_open(const char *directory, enum link_storage storage, const char *keeper);

/* Call after PMPI_Init with the rank and size in MPI_COMM_WORLD. */
void store_joined(int rank, int size);

/* For the watchdog, at every tick: prints what the keeper has to say, and replaces a keeper that
 * has died or stopped. */
void store_tick(void);

/* For a rank that may be about to end: waits until the keeper has stored its record, or is found
 * to be stuck. Call it after the last change. It may be called any number of times. */
void store_finish(void);

/* The same for a rank that has failed and is now sure to end. It also waits, for a few seconds at
 * most, until the job's verdict has been printed. */
void store_leave(void);

/* Has store_finish wait likewise once the rank exits, with whatever status. */
void store_note_lost_data(void);

/* Where the keeper is to count out-of-memory kills if the rank vanishes. Its neighbours cannot
 * always: Hydra kills them first. */
void store_note_kill_counter(const char *path);

/* Whether the job hangs, and the user has asked for it to be ended then. */
bool store_must_end(void);

/* For a SIGBUS handler, with si_addr. Returns true if the fault was in the record's file and has
 * been repaired: the handler then just returns. A thread that touches the record must therefore
 * leave SIGBUS unblocked. */
bool store_recover(const void *address);

bool store_is_mapped(void);

const struct identity *store_identity(void);

/* The log directory as an absolute path. */
const char *store_directory(void);

/* The statfs type of the log directory; 0 while it is not known. */
long store_file_system(void);

#endif
