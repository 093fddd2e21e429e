/* The `io-fault` event: one thing that a check of a file found, or several alike added up. */
#ifndef MPIWHY_FORMAT_IO_FAULT_H
#define MPIWHY_FORMAT_IO_FAULT_H

#include <stdbool.h>
#include <stdint.h>

#include "format/event.h"
#include "format/state_io.h"

/* Which check failed. Those of a write come first, the most direct evidence at the top. */
enum io_check {
    IO_CHECK_RETURN,    /* the call returned an error */
    IO_CHECK_COUNT,     /* it moved less than was asked, and the end of the file is not why */
    IO_CHECK_SIZE,      /* the file ends before the last byte written */
    IO_CHECK_HOLE,      /* bytes that were written have no storage, on a disk that is full */
    IO_CHECK_READ_BACK, /* the file holds other bytes than were written */
    IO_CHECK_ERRNO,     /* the call succeeded, though a system call in it had failed */
    IO_CHECK_END,       /* a read crossed the end of the file */
    IO_CHECK_OPEN,      /* the file could not be opened */
    IO_CHECK_HANDLE,    /* ... and the program used the handle all the same */
    IO_CHECK_RETRY,     /* no fault: failed writes from `offset` to `end` have been made good */
    IO_CHECK_REMOVED,   /* no fault: the file that a call failed on is gone */
    IO_CHECK_MAPPED,    /* SIGBUS at `offset` of a mapped file */
    IO_CHECKS
};

enum io_operation { IO_OTHER, IO_WRITE, IO_READ, IO_OPERATIONS };

/* What the program could know of a short read. */
enum io_status { IO_STATUS_NONE, IO_STATUS_TRUE, IO_STATUS_FALSE, IO_STATUS_IGNORED, IO_STATUSES };

/* Offsets are absolute bytes. Any number is -1 when it is not known or does not apply. */
struct io_fault {
    enum io_check check;
    enum io_operation operation;
    enum io_status status;
    bool misuse;    /* the error lies in the call's arguments, not in storage */
    bool unsettled; /* not proved: say, another rank may still be writing for this one */
    bool sparse;    /* only some of the bytes from `first` to `end` are meant */
    /* Not through MPI-IO. It then stands for the whole file, and replaces all earlier faults of the
     * rank with this `file_id`. */
    bool ordinary;
    const char *path;
    const char *call;    /* "MPI_File_write" */
    const char *message; /* MPI's text for the error, or NULL */
    uint64_t file_id;    /* as in struct state_io_file */
    uint64_t site;
    struct state_io_mark mark; /* when the write began */
    int64_t times;             /* how many faults are added up here */
    int64_t offset;            /* where the access began */
    int64_t asked, done;       /* bytes */
    int64_t value_bytes;       /* the size of one element of the call's datatype */
    int64_t first, end;        /* the bytes that were lost */
    int64_t error_number;      /* errno, or 0 */
    int64_t size;              /* of the file */
    int64_t free_bytes;
    int64_t size_limit;              /* RLIMIT_FSIZE */
    int64_t age_ms;                  /* from the fault to its event */
    const char *file_system, *mount; /* or NULL */
};

/* A single fault of which nothing else is known yet. */
struct io_fault io_fault_of(enum io_check check, enum io_operation operation);

/* Begins the event, and leaves room for a stack. */
void io_fault_write(const struct io_fault *fault, struct event *event);

/* False if the fields are impossible. Strings point into them. */
bool io_fault_read(const struct event_field *fields, size_t count, struct io_fault *fault);

enum io_cause { IO_CAUSE_UNKNOWN, IO_CAUSE_FULL, IO_CAUSE_QUOTA, IO_CAUSE_LIMIT, IO_CAUSE_DEVICE };

/* Why a write was most likely lost. */
enum io_cause io_fault_cause(const struct io_fault *fault);

/* "the disk is full"; NULL for IO_CAUSE_UNKNOWN. */
const char *io_cause_text(enum io_cause cause);

#endif
