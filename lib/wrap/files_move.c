/* Reads and writes: blocking, split and nonblocking. */
#include <stdlib.h>
#include <string.h>

#include "format/names.h"
#include "wrap/files.h"
#include "wrap/files_open.h"
#include "wrap/lifecycle.h"
#include "wrap/requests.h"
#include "wrap/types.h"

/* A read or write that a later call ends. */
struct transfer {
    struct completion completion;
    LIST_ENTRY(transfer) link;
    struct open_file *file; /* NULL once it has been judged */
    struct io_access access;
    struct file_buffer buffer;
    int error_number; /* from the call that began it */
};

/* How a read or write ended. */
struct ending {
    int result;
    int error_number;
    const MPI_Status *status; /* NULL if it is not known whether the data has moved */
    bool status_taken;
};

static bool is_sized_alike(uint8_t code)
{
    const char *name = type_name(code);

    return code >= TYPE_FIRST_NAMED && !strstr(name, "LONG") && !strstr(name, "WCHAR");
}

/* Spares the common case a call into MPI. Each ABI fixes these fields. */
static bool says_bytes(const MPI_Status *status, int64_t bytes)
{
#ifdef OPEN_MPI
    return status->_ucount == (size_t)bytes;
#else
    return status->count_lo == bytes && status->count_hi_and_cancelled == 0;
#endif
}

static int64_t bytes_done(const struct open_file *file, const struct file_buffer *buffer,
                          const MPI_Status *status)
{
    int64_t asked = buffer->count * buffer->size;
    MPI_Count done;

    if (status && says_bytes(status, asked))
        return asked;
    /* The status counts bytes in the file, and external32 makes some types smaller. */
    if (!status || (file->converted && !is_sized_alike(buffer->code)) ||
        mpi.Get_elements_x(status, MPI_BYTE, &done) != MPI_SUCCESS)
        return -1;
    return done >= 0 && done <= asked ? done : -1;
}

static void judge(struct frame *frame, struct open_file *file, const struct io_access *access,
                  const struct file_buffer *buffer, struct ending ending)
{
    struct io_outcome outcome = { .error_number = ending.error_number,
                                  .done = -1,
                                  .status_taken = ending.status_taken,
                                  .end = access->deferred ? file_mark(file) : access->begin };
    struct file_data bytes = { .buffer = ending.status ? buffer : NULL };
    const struct io_data data = { file_data_get, &bytes };
    char text[MPI_MAX_ERROR_STRING];

    frame_inside(frame);
    if (RARELY(ending.result != MPI_SUCCESS))
        file_describe_error(&outcome, ending.result, text);
    else
        outcome.done = bytes_done(file, buffer, ending.status);
    iocheck_end(file->check, access, &outcome, rank_options.verify_io ? &data : NULL);
    if (RARELY(bytes.packed))
        free(bytes.packed);
    frame_returned(frame);
}

static void lend_status(struct frame *frame, MPI_Status **status)
{
    file_call_of(frame)->status_taken = *status != MPI_STATUS_IGNORE;
    if (*status == MPI_STATUS_IGNORE) {
        memset(&frame->status, 0xff, sizeof frame->status); /* no count, unless MPI sets one */
        *status = &frame->status;
    }
}

static int64_t position_of(const struct open_file *file, int64_t offset)
{
    MPI_Offset position;

    if (offset != FILE_OWN_POINTER)
        return offset < 0 ? -1 : offset;
    if (file->sequential || mpi.File_get_position(file->handle, &position) != MPI_SUCCESS)
        return -1;
    return position;
}

void file_move(struct frame *frame, MPI_File handle, int64_t offset, const void *buffer,
               int64_t count, MPI_Datatype type, MPI_Status **status)
{
    struct file_call *call = file_call_begin(frame, handle);
    struct io_access *access = &call->access;

    frame_amount(frame, count, type);
    if (RARELY(!call->file)) {
        file_call_lend_errno(call);
        return;
    }
    bool possible = frame->call->bytes <= STATE_IO_OFFSET_MAX;
    call->buffer = (struct file_buffer){ .start = buffer,
                                         .count = possible && count > 0 ? count : 0,
                                         .type = type,
                                         .size = (int64_t)type_facts(type)->size,
                                         .code = frame->call->type };
    access->origin = file_origin(frame);
    access->collective = frame->traits & CALL_COLLECTIVE;
    access->shared = offset == FILE_SHARED_POINTER;
    access->deferred = !status;
    access->bytes = call->buffer.count * call->buffer.size;
    access->value_bytes = call->buffer.size;
    access->begin = file_mark(call->file);
    access->begin.file -= access->collective;
    if (status)
        lend_status(frame, status);
    access->position = position_of(call->file, offset);
    if (RARELY(access->deferred || rank_options.verify_io)) {
        frame_inside(frame);
        iocheck_begin(call->file->check, access);
        frame_returned(frame);
    }
    file_call_lend_errno(call);
}

void file_moved(struct frame *frame, const MPI_Status *status)
{
    struct file_call *call = file_call_of(frame);
    struct ending ending = { frame->result, file_call_take_errno(call), status,
                             call->status_taken };

    if (call->file)
        judge(frame, call->file, &call->access, &call->buffer, ending);
    errno = call->saved_errno;
}

static void end_transfer(struct frame *frame, struct transfer *transfer, struct ending ending)
{
    struct open_file *file = transfer->file;
    /* A copy, because another thread may free the transfer while this one judges. */
    struct transfer ended = *transfer;

    LIST_REMOVE(transfer, link);
    transfer->file = NULL;
    if (!ending.error_number)
        ending.error_number = ended.error_number;
    judge(frame, file, &ended.access, &ended.buffer, ending);
    file_buffer_release(&ended.buffer);
}

/* Among several requests, this error does not say which one has failed. */
static bool may_be_anothers(const struct frame *frame, int error)
{
    int class = MPI_ERR_UNKNOWN;

    mpi.Error_class(error, &class);
    return class == MPI_ERR_IN_STATUS && frame->awaited.count > 1;
}

/* errno says nothing here: it may be stale, or from any other request. */
static void request_ended(struct completion *completion, struct frame *frame,
                          const MPI_Status *status, int error)
{
    struct transfer *transfer = (struct transfer *)completion;
    int saved_errno = errno;
    bool ignored = status && frame->awaited.statuses_ignored;

    if (error != MPI_SUCCESS && may_be_anothers(frame, error))
        error = MPI_SUCCESS;
    if (transfer->file)
        end_transfer(frame, transfer, (struct ending){ error, 0, status, status && !ignored });
    free(transfer);
    errno = saved_errno;
}

void file_move_started(struct frame *frame)
{
    struct file_call *call = file_call_of(frame);
    struct open_file *file = call->file;
    int error_number = file_call_take_errno(call);
    bool splits = !(frame->traits & CALL_NONBLOCKING);
    bool followed = file && frame->result == MPI_SUCCESS && !(splits && file->split);
    struct transfer *transfer = followed ? malloc(sizeof *transfer) : NULL;

    if (transfer) {
        *transfer = (struct transfer){ .completion = { request_ended },
                                       .file = file,
                                       .access = call->access,
                                       .buffer = call->buffer,
                                       .error_number = error_number };
        if (rank_options.verify_io)
            file_buffer_hold(&transfer->buffer);
        LIST_INSERT_HEAD(&file->transfers, transfer, link);
        if (splits)
            file->split = transfer;
        else
            frame->completion = &transfer->completion;
    } else if (file) {
        judge(frame, file, &call->access, &call->buffer,
              (struct ending){ frame->result, error_number, NULL, false });
    }
    errno = call->saved_errno;
}

void file_split_end(struct frame *frame, MPI_File handle, MPI_Status **status)
{
    if (file_call_begin(frame, handle)->file)
        lend_status(frame, status);
    file_call_lend_errno(file_call_of(frame));
}

static void end_split(struct frame *frame, struct open_file *file, struct ending ending)
{
    struct transfer *transfer = file->split;

    file->split = NULL;
    end_transfer(frame, transfer, ending);
    free(transfer);
}

void file_split_ended(struct frame *frame, const MPI_Status *status)
{
    struct file_call *call = file_call_of(frame);
    struct ending ending = { frame->result, file_call_take_errno(call), status,
                             call->status_taken };

    if (call->file && call->file->split)
        end_split(frame, call->file, ending);
    errno = call->saved_errno;
}

void file_abandon_transfers(struct frame *frame, struct open_file *file)
{
    const struct ending unseen = { .result = MPI_SUCCESS };

    if (file->split)
        end_split(frame, file, unseen);
    while (!LIST_EMPTY(&file->transfers))
        end_transfer(frame, LIST_FIRST(&file->transfers), unseen);
}
