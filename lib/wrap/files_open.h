/* What the file hooks share: the open files, and one call's notes. While editing. */
#ifndef MPIWHY_WRAP_FILES_OPEN_H
#define MPIWHY_WRAP_FILES_OPEN_H

#include <errno.h>
#include <sys/queue.h>

#include "files/iocheck.h"
#include "wrap/teams.h"

struct transfer;

/* In place of a position: MPI alone knows it; or it is not to be asked until the next seek. */
enum { POSITION_TO_ASK = -2, POSITION_LOST = -1 };

/* The rank's own file pointer. It is followed here, since ROMIO's MPI_File_get_position walks a
 * view with holes from the start of the file. */
struct file_pointer {
    int64_t position; /* bytes of the view before it */
    int users;        /* calls that are moving it */
    bool contested;   /* there were several at once, in an order that only MPI knows */
};

struct file_buffer {
    const void *start;
    MPI_Datatype type;
    uint8_t code; /* of format/names.h */
};

struct open_file {
    struct handle_link link;
    LIST_ENTRY(open_file) all;
    MPI_File handle;
    struct iocheck_file *check;
    struct team *team;
    struct team *comm; /* that it was opened on; held */
    uint64_t contacts_at_open;
    int64_t unit; /* bytes in the view's elementary type */
    struct file_pointer pointer;
    bool dense;                      /* its view has no holes */
    bool sequential;                 /* it has no pointer of its own to ask for */
    bool converted;                  /* its data representation is not the native one */
    LIST_HEAD(, transfer) transfers; /* begun and not yet ended */
    struct transfer *split;
};

/* In frame->scratch, from a call's `before` hook to its `after` hook. */
struct file_call {
    struct open_file *file; /* NULL if it is not on record */
    int saved_errno;
    bool status_taken;
    bool own_pointer; /* it moves the rank's own file pointer */
    bool bad_handle;  /* that has been reported */
    struct io_access access;
    struct file_buffer buffer;
};

_Static_assert(sizeof(struct file_call) <= FRAME_SCRATCH, "a call's notes must fit in its frame");

static inline struct file_call *file_call_of(struct frame *frame)
{
    return (struct file_call *)(void *)frame->scratch;
}

static inline struct io_origin file_origin(const struct frame *frame)
{
    return (struct io_origin){ frame->site, frame->id };
}

/* Records the call, and finds its file. Saves errno. */
struct file_call *file_call_begin(struct frame *frame, MPI_File handle);

/* After a call whose file is not on record: reports it if MPI has refused the handle. */
void file_call_check_handle(struct frame *frame);

/* The bytes of the view before this offset, or POSITION_LOST. */
static inline int64_t file_position_of(const struct open_file *file, int64_t offset)
{
    int64_t position;

    if (offset < 0 || __builtin_mul_overflow(offset, file->unit, &position) ||
        position > STATE_IO_OFFSET_MAX)
        return POSITION_LOST;
    return position;
}

/* Whether this errno means that data did not reach storage. MPI sets many others in passing. */
static inline bool storage_refused(int error_number)
{
    return error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG ||
           error_number == EIO || error_number == ESTALE;
}

/* Last in a `before` hook. MPI gets the program's errno, unless that could pass for a refusal of
 * this call's. */
static inline void file_call_lend_errno(const struct file_call *call)
{
    errno = storage_refused(call->saved_errno) ? 0 : call->saved_errno;
}

/* First in an `after` hook. Returns errno if storage has refused the call, else 0. */
static inline int file_call_take_errno(struct file_call *call)
{
    int error_number = errno;

    if (error_number || !storage_refused(call->saved_errno))
        call->saved_errno = error_number;
    return storage_refused(error_number) ? error_number : 0;
}

/* How far this rank has come; see struct state_io_mark. */
struct state_io_mark file_mark(const struct open_file *file);

/* Fills in the outcome of a call that failed. The message goes in `text`. Need not be editing. */
void file_describe_error(struct io_outcome *outcome, int result, char text[MPI_MAX_ERROR_STRING]);

/* Ends the reads and writes of a file that is being closed, whose ends were never seen. */
void file_abandon_transfers(struct frame *frame, struct open_file *file);

#endif
