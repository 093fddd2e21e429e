/* Compares what was written with what storage holds.
 *
 * An independent write is judged at once. After a collective one, another rank may still be
 * writing this rank's bytes: blocks that differ are only suspects, kept as checksums, and judged
 * at the next sync or close. A file takes at most 3 MiB of memory; what cannot be compared within
 * that is marked in the state as not verified. */
#ifndef MPIWHY_FILES_READBACK_H
#define MPIWHY_FILES_READBACK_H

#include "files/file.h"
#include "files/view.h"

/* Clears suspects that have arrived since, and drops those that this write is about to replace. */
void readback_before_write(struct iocheck_file *file, const struct placement *placed,
                           bool collective);

void readback_write(struct iocheck_file *file, const struct io_access *access,
                    const struct placement *placed, const struct io_source *source);

/* Drops the suspects that reach past a new size. */
void readback_cut(struct iocheck_file *file, int64_t size);

/* Reports the suspects that still differ. */
void readback_settle(struct iocheck_file *file);

void readback_free(struct readback *readback); /* accepts NULL */

#endif
