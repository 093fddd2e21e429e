/* Opening and closing files, and the calls on them that move no data. */
#include "wrap/files.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "wrap/files_open.h"

static struct handle_table files_by_handle;
static LIST_HEAD(, open_file) open_files;
static uint64_t independent_calls;

/* MPICH leaves the handle of a failed open as it found it. */
static uint64_t failed_handle;

static void start_checks(void)
{
    static bool started;
    const struct state_summary *summary = &recorder.state->summary;

    if (!started)
        iocheck_init(&recorder.state->io, summary->mpi_rank,
                     summary->thread_level == STATE_MULTIPLE);
    started = true;
}

static uint64_t contacts(const struct open_file *file)
{
    uint64_t counted = independent_calls + file->group->collectives + file->comm->collectives +
                       (file->comm == group_world ? 0 : group_world->collectives);

    return recorder_entries() - counted;
}

struct state_io_mark file_mark(const struct open_file *file)
{
    return (struct state_io_mark){
        .file = (uint32_t)file->group->collectives * 2,
        .comm = (uint32_t)file->comm->collectives,
        .world = (uint32_t)group_world->collectives,
        .contacts = (uint32_t)(contacts(file) - file->contacts_at_open),
    };
}

static bool is_misuse(int class)
{
    static const int classes[] = {
        MPI_ERR_ARG,       MPI_ERR_BUFFER,   MPI_ERR_COUNT,
        MPI_ERR_TYPE,      MPI_ERR_FILE,     MPI_ERR_AMODE,
        MPI_ERR_READ_ONLY, MPI_ERR_ACCESS,   MPI_ERR_UNSUPPORTED_OPERATION,
        MPI_ERR_INFO,      MPI_ERR_NOT_SAME, MPI_ERR_UNSUPPORTED_DATAREP,
    };

    for (size_t i = 0; i < sizeof classes / sizeof classes[0]; i++)
        if (classes[i] == class)
            return true;
    return false;
}

void file_describe_error(struct io_outcome *outcome, int result, char text[MPI_MAX_ERROR_STRING])
{
    int class = MPI_ERR_UNKNOWN, length;

    mpi.Error_class(result, &class);
    if (class == MPI_ERR_NO_SPACE)
        outcome->error_number = ENOSPC;
    if (class == MPI_ERR_QUOTA)
        outcome->error_number = EDQUOT;
    outcome->failed = true;
    outcome->misuse = is_misuse(class);
    if (mpi.Error_string(result, text, &length) != MPI_SUCCESS)
        return;
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    outcome->message = text;
}

static enum io_operation operation_of(const struct frame *frame)
{
    if (frame->traits & CALL_WRITES)
        return IO_WRITE;
    return frame->traits & CALL_READS ? IO_READ : IO_OTHER;
}

struct file_call *file_call_begin(struct frame *frame, MPI_File handle)
{
    struct file_call *call = file_call_of(frame);

    call->saved_errno = errno;
    call->file = handle_find(&files_by_handle, HANDLE_KEY(handle));
    call->access.operation = operation_of(frame);
    frame->group = call->file ? call->file->group : group_of(frame, HANDLE_KEY(handle));
    if (frame->traits & CALL_COLLECTIVE) {
        frame_collective(frame, frame->group, 0);
    } else {
        frame->call->group = frame->group->id;
        independent_calls++;
    }
    /* Now, since MPI may not survive it. To close what was never opened loses nothing. */
    if (RARELY(!call->file) && frame->id != CALL_File_close &&
        (handle == MPI_FILE_NULL || HANDLE_KEY(handle) == failed_handle)) {
        start_checks();
        frame_inside(frame);
        iocheck_bad_handle(file_origin(frame), call->access.operation);
        frame_returned(frame);
    }
    return call;
}

void file_open(struct frame *frame, MPI_Comm comm)
{
    file_call_of(frame)->saved_errno = errno;
    start_checks();
    group_begin_making(frame, comm);
    file_call_lend_errno(file_call_of(frame));
}

static void keep_file(struct frame *frame, struct open_file facts, const struct io_opening *opening)
{
    frame_inside(frame);
    struct open_file *file = malloc(sizeof *file);
    facts.check = file ? iocheck_open(opening) : NULL;
    frame_returned(frame);
    if (!facts.check) {
        free(file);
        return;
    }
    *file = facts;
    file->contacts_at_open = contacts(file);
    group_hold(file->group);
    group_hold(file->comm);
    handle_add(&files_by_handle, &file->link, HANDLE_KEY(file->handle));
    LIST_INSERT_HEAD(&open_files, file, all);
}

void file_opened(struct frame *frame, const char *name, int mode, const MPI_File *handle)
{
    struct file_call *call = file_call_of(frame);
    struct io_outcome outcome = { .error_number = file_call_take_errno(call) };
    struct io_opening opening = { .origin = file_origin(frame), .name = name ? name : "" };
    char text[MPI_MAX_ERROR_STRING];

    if (frame->result == MPI_SUCCESS) {
        struct group *group = group_make_alike(frame, STATE_GROUP_FILE);
        group_bind(group, HANDLE_KEY(*handle));
        if (group != &group_unknown)
            group_set_name(group, name);
        opening.id = group->id;
        opening.members = (uint32_t)group->facts.size;
        opening.writable = !(mode & MPI_MODE_RDONLY);
        opening.append = mode & MPI_MODE_APPEND;
        opening.temporary = mode & MPI_MODE_DELETE_ON_CLOSE;
        keep_file(frame,
                  (struct open_file){ .handle = *handle,
                                      .group = group,
                                      .comm = frame->group,
                                      .sequential = mode & MPI_MODE_SEQUENTIAL },
                  &opening);
    } else {
        failed_handle = handle ? HANDLE_KEY(*handle) : 0;
        frame_inside(frame);
        file_describe_error(&outcome, frame->result, text);
        iocheck_open_failed(&opening, &outcome);
        frame_returned(frame);
    }
    errno = call->saved_errno;
}

void file_call(struct frame *frame, MPI_File handle)
{
    file_call_lend_errno(file_call_begin(frame, handle));
}

/* Judges the call's result. Returns its file, if that is on record and the call succeeded. The
 * thread is then no longer editing, until end_checks. */
static struct open_file *begin_checks(struct frame *frame)
{
    struct file_call *call = file_call_of(frame);
    struct io_outcome outcome = { .error_number = file_call_take_errno(call) };
    char text[MPI_MAX_ERROR_STRING];

    frame_inside(frame);
    if (!call->file)
        return NULL;
    if (frame->result != MPI_SUCCESS)
        file_describe_error(&outcome, frame->result, text);
    iocheck_result(call->file->check, file_origin(frame), &outcome);
    return outcome.failed ? NULL : call->file;
}

static void end_checks(struct frame *frame)
{
    frame_returned(frame);
    errno = file_call_of(frame)->saved_errno;
}

void file_called(struct frame *frame)
{
    begin_checks(frame);
    end_checks(frame);
}

void file_resized(struct frame *frame, MPI_Offset size)
{
    struct open_file *file = begin_checks(frame);

    if (file)
        iocheck_set_size(file->check, size);
    end_checks(frame);
}

void file_synced(struct frame *frame)
{
    struct open_file *file = file_call_of(frame)->file;

    begin_checks(frame);
    if (file)
        iocheck_synced(file->check);
    end_checks(frame);
}

void file_sought_shared(struct frame *frame)
{
    struct open_file *file = begin_checks(frame);

    if (file)
        iocheck_seek_shared(file->check);
    end_checks(frame);
}

static int64_t locate(void *context, int64_t position)
{
    const struct open_file *file = context;
    MPI_Offset offset;

    return mpi.File_get_byte_offset(file->handle, position, &offset) == MPI_SUCCESS ? offset : -1;
}

static enum io_layout layout_of(MPI_Datatype etype, MPI_Datatype filetype)
{
    MPI_Count size = 0;

    mpi.Type_size_x(filetype, &size);
    if (size <= 0 || !file_type_is_dense(etype))
        return IO_OPAQUE;
    return file_type_is_dense(filetype) ? IO_CONTIGUOUS : IO_STRIDED;
}

void file_viewed(struct frame *frame, MPI_Offset displacement, MPI_Datatype etype,
                 MPI_Datatype filetype, const char *representation)
{
    struct open_file *file = begin_checks(frame);
    MPI_Count unit = 0;

    if (file) {
        mpi.Type_size_x(etype, &unit);
        file->converted = strcasecmp(representation, "native") != 0;
        enum io_layout layout = file->converted ? IO_OPAQUE : layout_of(etype, filetype);
        iocheck_set_view(file->check,
                         &(struct io_view){ layout, displacement, unit, locate, file });
    }
    end_checks(frame);
}

static void begin_closing(struct frame *frame, struct open_file *file, struct state_io_mark mark)
{
    handle_remove(&files_by_handle, &file->link);
    LIST_REMOVE(file, all);
    frame_inside(frame);
    iocheck_closing(file->check, mark);
    frame_returned(frame);
}

void file_close(struct frame *frame, const MPI_File *handle)
{
    struct open_file *file = file_call_begin(frame, handle ? *handle : MPI_FILE_NULL)->file;

    if (file) {
        file_abandon_transfers(frame, file);
        begin_closing(frame, file, file_mark(file));
    }
    file_call_lend_errno(file_call_of(frame));
}

void file_closed(struct frame *frame)
{
    struct file_call *call = file_call_of(frame);
    struct open_file *file = call->file;

    begin_checks(frame);
    if (file)
        iocheck_closed(file->check);
    frame_returned(frame);
    group_released(frame);
    if (file) {
        group_drop(file->group);
        group_drop(file->comm);
        free(file);
    }
    errno = call->saved_errno;
}

void files_finish(struct frame *frame)
{
    int saved_errno = errno;

    for (struct open_file *file; (file = LIST_FIRST(&open_files));) {
        struct state_io_mark mark = file_mark(file);
        mark.contacts--; /* MPI_Finalize comes after every write of every rank */
        begin_closing(frame, file, mark);
        frame_inside(frame);
        iocheck_closed(file->check);
        frame_returned(frame);
        free(file);
    }
    errno = saved_errno;
}
