/* Reads and writes: blocking, split and nonblocking. */
#include <stdlib.h>
#include <string.h>

#include "format/names.h"
#include "system/keep_errno.h"
#include "wrap/files.h"
#include "wrap/files_open.h"
#include "wrap/files_type.h"
#include "wrap/lifecycle.h"
#include "wrap/requests.h"
#include "wrap/types.h"

/* A write's memory. Its type is decoded when it is first needed. */
struct memory {
    struct file_buffer buffer;
    struct layout layout;
    bool decoded;
};

/* A read or write that a later call ends. */
struct transfer {
    struct completion completion;
    LIST_ENTRY(transfer) link;
    struct open_file *file; /* NULL once it has been judged */
    struct io_access access;
    struct memory memory;
    bool own_pointer;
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

/* Spares the common case a call into MPI. Each family's own ABI fixes these fields. */
static bool says_bytes(const MPI_Status *status, int64_t bytes)
{
#ifdef OPEN_MPI
    return status->_ucount == (size_t)bytes;
#elif defined MPI_ABI_VERSION
    return (void)status, (void)bytes, false;
#else
    return status->count_lo == bytes && status->count_hi_and_cancelled == 0;
#endif
}

static int64_t bytes_done(const struct open_file *file, int64_t asked, uint8_t code,
                          const MPI_Status *status)
{
    MPI_Count done;

    if (status && says_bytes(status, asked))
        return asked;
    /* The status counts bytes in the file, and external32 makes some types smaller. */
    if (!status || (file->converted && !is_sized_alike(code)) ||
        mpi.Get_elements_x(status, MPI_BYTE, &done) != MPI_SUCCESS)
        return -1;
    return done >= 0 && done <= asked ? done : -1;
}

static struct io_source find_source(void *context)
{
    struct memory *memory = context;

    if (!memory->decoded)
        memory->layout = file_type_layout(memory->buffer.type);
    memory->decoded = true;
    return (struct io_source){ memory->buffer.start, &memory->layout };
}

/* Frees the memory's layout. Returns false if the call failed or fell short. */
static bool judge(struct frame *frame, struct open_file *file, const struct io_access *access,
                  struct memory *memory, struct ending ending)
{
    struct io_outcome outcome = { .error_number = ending.error_number,
                                  .done = -1,
                                  .status_taken = ending.status_taken,
                                  .end = access->deferred ? file_mark(file) : access->begin };
    const struct io_data data = { find_source, memory, rank_options.verify_io };
    char text[MPI_MAX_ERROR_STRING];

    frame_inside(frame);
    /* With no end seen, the program may have put the memory to another use. */
    if (RARELY(!ending.status)) {
        layout_free(&memory->layout);
        memory->decoded = true;
    }
    if (RARELY(ending.result != MPI_SUCCESS))
        file_describe_error(&outcome, ending.result, text);
    else
        outcome.done = bytes_done(file, access->bytes, memory->buffer.code, ending.status);
    iocheck_end(file->check, access, &outcome, &data);
    if (RARELY(memory->decoded))
        layout_free(&memory->layout);
    frame_returned(frame);
    return !outcome.failed && (outcome.done < 0 || outcome.done == access->bytes);
}

static void lend_status(struct frame *frame, MPI_Status **status)
{
    file_call_of(frame)->status_taken = *status != MPI_STATUS_IGNORE;
    if (*status == MPI_STATUS_IGNORE) {
        memset(&frame->status, 0xff, sizeof frame->status); /* no count, unless MPI sets one */
        *status = &frame->status;
    }
}

/* Returns the position of an access through the rank's own pointer, and moves that past it. */
static int64_t take_pointer(struct open_file *file, int64_t bytes)
{
    struct file_pointer *pointer = &file->pointer;
    MPI_Offset offset;

    pointer->contested = pointer->users++ > 0;
    if (RARELY(pointer->position == POSITION_TO_ASK)) {
        bool told = !file->sequential && !pointer->contested &&
                    mpi.File_get_position(file->handle, &offset) == MPI_SUCCESS;
        pointer->position = told ? file_position_of(file, offset) : POSITION_LOST;
    }
    int64_t position = pointer->position;
    if (position >= 0)
        pointer->position = position > STATE_IO_OFFSET_MAX ? POSITION_LOST : position + bytes;
    return position;
}

/* The MPIs differ in how far a short or failed access moves the pointer. To ask is cheap without
 * holes, and after a short count, which ROMIO never gives for a view that has them. */
static void doubt_pointer(struct open_file *file, bool cheap_to_ask)
{
    file->pointer.position = cheap_to_ask || file->dense ? POSITION_TO_ASK : POSITION_LOST;
}

static void release_pointer(struct file_call *call)
{
    struct file_pointer *pointer = &call->file->pointer;

    if (!call->own_pointer)
        return;
    pointer->users--;
    if (RARELY(pointer->contested)) {
        call->access.position = POSITION_LOST;
        doubt_pointer(call->file, false);
    }
}

FLAT void file_move(struct frame *frame, MPI_File handle, int64_t offset, const void *buffer,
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
    call->buffer = (struct file_buffer){ buffer, type, frame->call->type };
    call->own_pointer = offset == FILE_OWN_POINTER;
    access->origin = file_origin(frame);
    access->collective = frame->traits & CALL_COLLECTIVE;
    access->shared = offset == FILE_SHARED_POINTER;
    access->deferred = !status;
    access->value_bytes = (int64_t)type_facts(type)->size;
    access->bytes = possible && count > 0 ? (int64_t)frame->call->bytes : 0;
    access->begin = file_mark(call->file);
    access->begin.file -= access->collective;
    if (status)
        lend_status(frame, status);
    access->position = call->own_pointer ? take_pointer(call->file, access->bytes)
                                         : file_position_of(call->file, offset);
    if (RARELY(access->deferred || rank_options.verify_io)) {
        frame_inside(frame);
        iocheck_begin(call->file->check, access);
        frame_returned(frame);
    }
    file_call_lend_errno(call);
}

static void judge_call(struct frame *frame, struct ending ending)
{
    struct file_call *call = file_call_of(frame);
    struct memory memory = { .buffer = call->buffer };

    if (!judge(frame, call->file, &call->access, &memory, ending) && call->own_pointer)
        doubt_pointer(call->file, ending.result == MPI_SUCCESS);
}

FLAT void file_moved(struct frame *frame, const MPI_Status *status)
{
    struct file_call *call = file_call_of(frame);
    struct ending ending = { frame->result, file_call_take_errno(call), status,
                             call->status_taken };

    if (call->file) {
        release_pointer(call);
        judge_call(frame, ending);
    } else {
        file_call_check_handle(frame);
    }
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
    if (!judge(frame, file, &ended.access, &ended.memory, ending) && ended.own_pointer)
        doubt_pointer(file, ending.result == MPI_SUCCESS);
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
    KEEP_ERRNO;
    bool ignored = status && frame->awaited.statuses_ignored;

    if (error != MPI_SUCCESS && may_be_anothers(frame, error))
        error = MPI_SUCCESS;
    if (transfer->file)
        end_transfer(frame, transfer, (struct ending){ error, 0, status, status && !ignored });
    free(transfer);
}

void file_move_started(struct frame *frame)
{
    struct file_call *call = file_call_of(frame);
    struct open_file *file = call->file;
    int error_number = file_call_take_errno(call);
    bool splits = !(frame->traits & CALL_NONBLOCKING);
    bool followed = file && frame->result == MPI_SUCCESS && !(splits && file->split);
    struct transfer *transfer = followed ? malloc(sizeof *transfer) : NULL;

    if (file)
        release_pointer(call);
    if (transfer) {
        *transfer = (struct transfer){ .completion = { request_ended },
                                       .file = file,
                                       .access = call->access,
                                       .memory.buffer = call->buffer,
                                       .own_pointer = call->own_pointer,
                                       .error_number = error_number };
        /* Now, as the program may free the type before the write ends. */
        if (call->access.operation == IO_WRITE && call->access.bytes > 0)
            find_source(&transfer->memory);
        LIST_INSERT_HEAD(&file->transfers, transfer, link);
        if (splits)
            file->split = transfer;
        else
            frame->completion = &transfer->completion;
    } else if (file) {
        judge_call(frame, (struct ending){ frame->result, error_number, NULL, false });
    } else {
        file_call_check_handle(frame);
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

    if (!call->file)
        file_call_check_handle(frame);
    else if (call->file->split)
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
