/* The single writes of an open, and what could have ordered two of them. */
#ifndef MPIWHY_DIAGNOSE_IO_WRITES_H
#define MPIWHY_DIAGNOSE_IO_WRITES_H

#include "diagnose/io/files.h"

struct io_write {
    int64_t first, end; /* of a strided write, only its first byte: that one is surely its own */
    const struct io_run *run;
    uint32_t index; /* in the run */
    bool by_all;    /* all of three or more ranks wrote these bytes, and most began here */
};

typedef ARRAY(struct io_write) io_writes;

/* Adds the open's writes, sorted by offset and then by time. Each takes one from `*budget`; when
 * that runs out, the open is marked as abridged. */
void writes_list(struct io_open *open, size_t *budget, io_writes *writes);

struct io_caller write_caller(const struct io_write *write);

/* Whether a communicator's collective lies between the end of the write and this mark of another
 * rank. A file's does not count: ROMIO lets a rank through MPI_File_sync before the others come. */
bool write_ended_before(const struct io_write *write, struct state_io_mark mark);

/* Whether any collective or message could have made one of them wait for the other. */
bool writes_could_be_ordered(const struct io_write *a, const struct io_write *b);

#endif
