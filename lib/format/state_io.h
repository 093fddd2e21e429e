/* The files that a rank opened with MPI-IO or writes through libc, and the extents that it wrote.
 * Faults are events.
 *
 * An entry is published by storing its `serial` last and withdrawn by clearing it first. To make
 * room, the file that was closed first is forgotten together with its extents. */
#ifndef MPIWHY_FORMAT_STATE_IO_H
#define MPIWHY_FORMAT_STATE_IO_H

#include <stddef.h>

#include "format/state_bound.h"

enum {
    STATE_IO_FILES = 4096,
    STATE_IO_CLOSED_KEPT = 1024, /* so that a long healthy job leaves little on disk */
    STATE_IO_EXTENTS = 8192,
    STATE_IO_PATH = 192,
};

/* Far above any file, and low enough that sums of a few offsets cannot overflow. */
#define STATE_IO_OFFSET_MAX (INT64_C(1) << 60)

/* How far a rank had come in everything that can order its writes with another rank's. */
struct state_io_mark {
    uint32_t file;     /* twice the collectives on the file; odd inside a collective write */
    uint32_t comm;     /* collectives on the communicator that opened the file */
    uint32_t world;    /* collectives on MPI_COMM_WORLD */
    uint32_t contacts; /* any other call since the open that can involve another rank */
};

/* `mark` plus `count` steps. All sums wrap. */
static inline struct state_io_mark state_io_mark_after(struct state_io_mark mark,
                                                       struct state_io_mark step, uint32_t count)
{
    return (struct state_io_mark){ mark.file + step.file * count, mark.comm + step.comm * count,
                                   mark.world + step.world * count,
                                   mark.contacts + step.contacts * count };
}

enum state_io_file_flag {
    STATE_IO_CLOSED = 1 << 0,
    STATE_IO_NETWORK = 1 << 1,        /* one host's idea of the size may lag behind another's */
    STATE_IO_STRIDED = 1 << 2,        /* some writes went through a view with holes */
    STATE_IO_UNPLACED = 1 << 3,       /* some writes have no known offset (shared pointer) */
    STATE_IO_EXTENTS_FULL = 1 << 4,   /* some writes found no room in the table */
    STATE_IO_RESIZED = 1 << 5,        /* MPI_File_set_size cut off bytes already written */
    STATE_IO_VERIFIED = 1 << 6,       /* writes were read back */
    STATE_IO_VERIFY_CACHED = 1 << 7,  /* ... possibly from the cache */
    STATE_IO_VERIFY_PARTIAL = 1 << 8, /* some that should have been could not */
    STATE_IO_VERIFY_UNREAD = 1 << 9,  /* ... because their memory could not be read */
    STATE_IO_TRUNCATED = 1 << 10,     /* MPI_File_set_size cut off what the file held before */
    STATE_IO_ORDINARY = 1 << 11,      /* opened through libc; `id` tells the file, or is 0 */
};

/* One MPI_File_open, as this rank saw it. Offsets are absolute bytes; -1 is "not known". */
struct state_io_file {
    uint32_t serial;                  /* counts this rank's opens from 1; 0 in a free entry */
    uint32_t flags;                   /* enum state_io_file_flag */
    uint64_t id;                      /* the file's team id: the same on all ranks of this open */
    uint32_t members;                 /* ranks in this open */
    uint16_t shared_call BOUND(call); /* the latest on the shared pointer */
    uint16_t reserved;
    uint64_t shared_site;
    int64_t opened_size BOUND(bytes_or_unknown); /* or the size that MPI_File_set_size cut it to */
    int64_t closed_size BOUND(bytes_or_unknown);
    int64_t written BOUND(bytes);        /* bytes that writes asked for */
    int64_t shared_base BOUND(bytes);    /* the shared pointer was last put here, or further on */
    int64_t shared_written BOUND(bytes); /* that MPI claims this rank has since moved through it */
    int64_t shared_read BOUND(bytes);
    int64_t overread_end BOUND(bytes);  /* of a pending read past the end of the file, or 0 */
    int64_t overread_size BOUND(bytes); /* the file's size when that read began */
    struct state_io_mark closed;
    char path[STATE_IO_PATH]; /* absolute; a longer one keeps its end, after "..." */
};

enum state_io_extent_flag {
    STATE_IO_EXTENT_SPARSE = 1 << 0, /* a strided write: only some of these bytes are its own */
    STATE_IO_EXTENT_ATOMIC = 1 << 1, /* in atomic mode */
};

/* `repeat` writes from one place in the program. Write i covers `length` bytes from
 * first + i * stride, and lasted from begin + i * step to end + i * step. */
struct state_io_extent {
    uint32_t serial; /* of its file; 0 in a free entry */
    uint16_t call BOUND(call);
    uint16_t flags; /* enum state_io_extent_flag */
    uint64_t site;  /* as in the ring of calls */
    int64_t first BOUND(bytes);
    int64_t length BOUND(bytes);
    int64_t stride BOUND(bytes); /* at least `length` when repeat > 1 */
    uint32_t repeat;
    uint32_t checksum; /* of the first write's length and data; 0 if it is not known */
    struct state_io_mark begin, end, step;
};

struct state_io_summary {
    uint32_t retired;
    uint32_t files_dropped; /* opens that were forgotten or found no room */
};

/* The entries in use, as a reader has them. */
struct state_io {
    const struct state_io_file *files;
    const struct state_io_extent *extents;
    size_t file_count, extent_count;
    uint32_t files_dropped;
};

#endif
