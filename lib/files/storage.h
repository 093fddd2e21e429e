/* Asks the system about a file that MPI has open. It goes by the file's name, so that it costs
 * the program no descriptor, and tells nothing once the name leads to another file. */
#ifndef MPIWHY_FILES_STORAGE_H
#define MPIWHY_FILES_STORAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "format/io_fault.h"

struct storage {
    char *path; /* absolute */
    bool found; /* it is a regular file, and the rest is known */
    uint64_t device, inode;
    long type; /* as from statfs */
};

/* Takes a name as MPI_File_open does. Returns false when out of memory. `size` may be NULL. */
bool storage_find(struct storage *storage, const char *name, int64_t *size);
void storage_forget(struct storage *storage);

/* The size now, past any cache of attributes; -1 if it cannot be had. */
int64_t storage_size(const struct storage *storage);

/* Whether the file takes less room than its size, and that cannot be due to compression. */
bool storage_has_holes(const struct storage *storage);

/* A new descriptor, or -1. Closing it drops this process's record locks on the file, so it must
 * stay open while MPI has the file. */
int storage_open(const struct storage *storage, int flags);

/* Adds what may explain a fault: the file system's type and free space, and the size limit.
 * Async-signal-safe. */
void storage_describe(const char *path, struct io_fault *fault);

#endif
