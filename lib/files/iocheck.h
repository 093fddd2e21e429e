/* Judges what MPI-IO calls really did. Faults go to the log, and written extents to the state.
 *
 * Functions may change errno, and may wait for the storage that holds the file. Calls on one file
 * may come from several threads if iocheck_init was told so. An access that went well costs no
 * system call, unless it is a read past the size last seen, a write that starts a new extent in a
 * file of several ranks, or is to be read back. */
#ifndef MPIWHY_FILES_IOCHECK_H
#define MPIWHY_FILES_IOCHECK_H

#include <stdbool.h>
#include <stdint.h>

#include "files/layout.h"
#include "format/io_fault.h"
#include "format/state.h"

struct iocheck_file;

/* The call that a check is about. */
struct io_origin {
    uint64_t site;
    uint16_t call; /* enum call_id */
};

struct io_view {
    struct layout layout; /* unknown if there is no telling where in the file a byte goes */
    int64_t displacement;
    int64_t unit; /* bytes in an elementary type */
};

struct io_access {
    struct io_origin origin;
    enum io_operation operation;
    bool collective;
    bool shared;      /* it uses the shared file pointer */
    bool deferred;    /* it ends in a later call than it begins in */
    int64_t position; /* bytes of the view before it; -1 if it is not known */
    int64_t bytes;
    int64_t value_bytes;
    struct state_io_mark begin;
};

struct io_outcome {
    bool failed;         /* the call returned an error ... */
    bool misuse;         /* ... about its arguments */
    const char *message; /* MPI's text for it */
    int error_number;    /* errno if storage refused this call, else 0 */
    int64_t done;        /* bytes, as the status has them; -1 if it is not known */
    bool status_taken;   /* the program can see that count */
    struct state_io_mark end;
};

/* Where a write's bytes lie in memory. */
struct io_source {
    const void *start;
    const struct layout *layout;
};

/* `find` is called only when the bytes are wanted, as it may have to decode a datatype. */
struct io_data {
    struct io_source (*find)(void *context);
    void *context;
    bool read_back;
};

struct io_opening {
    struct io_origin origin;
    const char *name; /* as given to MPI_File_open */
    uint64_t id;      /* the same on all its ranks */
    uint32_t members;
    bool writable;
    bool append;
    bool temporary; /* closing deletes it */
};

/* `state` is where to keep files and extents; it may turn to zeros at any time. */
void iocheck_init(struct state *state, int rank, bool threaded);
/* As `threaded`, for the files that are opened from now on. */
void iocheck_expect_threads(void);

/* After a successful open. Returns NULL when out of memory. */
struct iocheck_file *iocheck_open(const struct io_opening *opening);
void iocheck_open_failed(const struct io_opening *opening, const struct io_outcome *outcome);

/* Before a call that is given no open file. The latest open that failed is taken for the cause. */
void iocheck_bad_handle(struct io_origin origin, enum io_operation operation);

/* After the calls of the same names have succeeded. The file takes over the view's layout. */
void iocheck_set_view(struct iocheck_file *file, const struct io_view *view);
void iocheck_set_size(struct iocheck_file *file, int64_t size);
void iocheck_set_atomicity(struct iocheck_file *file, bool atomic);
void iocheck_seek_shared(struct iocheck_file *file);

/* Before a read or write; needed only for a deferred one, and when writes are read back. */
void iocheck_begin(struct iocheck_file *file, const struct io_access *access);
/* After it. `data` matters only for a write. */
void iocheck_end(struct iocheck_file *file, const struct io_access *access,
                 const struct io_outcome *outcome, const struct io_data *data);

/* After any call that moves no data, MPI_File_sync and MPI_File_close included. */
void iocheck_result(struct iocheck_file *file, struct io_origin origin,
                    const struct io_outcome *outcome);

/* After MPI_File_sync. */
void iocheck_synced(struct iocheck_file *file);

/* Before and after MPI_File_close. The second frees the file. */
void iocheck_closing(struct iocheck_file *file, struct state_io_mark mark);
void iocheck_closed(struct iocheck_file *file);

#endif
