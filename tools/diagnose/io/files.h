/* All ranks' I/O records, gathered by file. */
#ifndef MPIWHY_DIAGNOSE_IO_FILES_H
#define MPIWHY_DIAGNOSE_IO_FILES_H

#include "base/map.h"
#include "format/io_fault.h"
#include "model/job.h"

/* A call by one rank. */
struct io_caller {
    const struct rank *rank;
    const char *call;
    const struct place *place; /* in the user's code; NULL if unknown */
};

struct io_event {
    struct io_caller caller;
    struct io_fault fault;
    int64_t elapsed_ms; /* by the rank's own clock; -1 for what only merge has seen */
};

struct io_run {
    const struct rank *rank;
    struct state_io_extent extent;
    bool closed;
    uint32_t closing_contacts;
};

static inline int64_t io_run_end(const struct io_run *run)
{
    return run->extent.first + (run->extent.repeat - 1) * run->extent.stride + run->extent.length;
}

/* One MPI_File_open, over all its ranks; or all opens of one ordinary file. */
struct io_open {
    struct io_file *file;
    uint32_t members, recorded, closed; /* counts of ranks */
    uint32_t flags;                     /* any rank's */
    int64_t opened_size, closed_size;   /* the least and the greatest seen, or -1 */
    int64_t written;
    int64_t shared_base, shared_written, shared_read;
    ARRAY(struct io_caller) shared_callers;
    ARRAY(struct io_run) runs;
    bool abridged; /* there were too many writes to compare them all */
};

/* The losses in all ordinary files of one mount are the events of one of these. */
struct io_file {
    int world;
    bool is_being_written;
    const char *path;
    ARRAY(struct io_open *) opens;
    ARRAY(struct io_event) events; /* by rank, then in order of time */
};

/* A zeroed struct is empty. */
struct io_files {
    ARRAY(struct io_file *) list;
    ARRAY(struct io_event) harmless; /* on ordinary files, unless the rank then failed */
    struct map by_path, opens_by_id;
    size_t run_count;
    bool bad_handle; /* some call was given the handle of a failed open */
    bool forgotten;  /* some rank had no room for all its opens */
    struct arena arena;
};

void io_files_gather(const struct job *job, struct io_files *files);
void io_files_free(struct io_files *files);

/* The open that a fault happened in, or NULL if no rank has it on record. */
struct io_open *io_files_find_open(const struct io_files *files, const struct io_event *event);

static inline bool io_open_is_over(const struct io_open *open)
{
    return open->closed == open->members;
}

/* For sums over ranks, which must not overflow whatever the records hold. */
static inline int64_t io_add_bytes(int64_t total, int64_t bytes)
{
    return bytes > STATE_IO_OFFSET_MAX - total ? STATE_IO_OFFSET_MAX : total + bytes;
}

#endif
