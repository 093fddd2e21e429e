/* Opening and closing files, and the calls on them that move no data. */
#include "wrap/files.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "files/ordinary.h"
#include "wrap/errors.h"
#include "wrap/files_open.h"
#include "wrap/files_type.h"

static struct handle_table files_by_handle;
static LIST_HEAD(, open_file) open_files;
static uint64_t independent_calls;

void files_start(void)
{
    const struct state_summary *summary = &recorder.state->summary;

    iocheck_init(recorder.state, summary->mpi_rank, summary->thread_level == STATE_MULTIPLE);
    ordinary_start();
}

static uint64_t contacts(const struct open_file *file)
{
    uint64_t counted = independent_calls + file->team->collectives + file->comm->collectives +
                       (file->comm == team_world ? 0 : team_world->collectives);

    return recorder_entries() - counted;
}

struct state_io_mark file_mark(const struct open_file *file)
{
    return (struct state_io_mark){
        .file = (uint32_t)file->team->collectives * 2,
        .comm = (uint32_t)file->comm->collectives,
        .world = (uint32_t)team_world->collectives,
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
    int class = MPI_ERR_UNKNOWN;

    mpi.Error_class(result, &class);
    if (class == MPI_ERR_NO_SPACE)
        outcome->error_number = ENOSPC;
    if (class == MPI_ERR_QUOTA)
        outcome->error_number = EDQUOT;
    outcome->failed = true;
    outcome->misuse = is_misuse(class);
    if (!errors_text(result, text))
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

/* To close what was never opened loses nothing. */
static void report_bad_handle(struct frame *frame)
{
    file_call_of(frame)->bad_handle = true;
    if (frame->id == CALL_File_close)
        return;
    frame_inside(frame);
    iocheck_bad_handle(file_origin(frame), operation_of(frame));
    frame_returned(frame);
}

void file_call_check_handle(struct frame *frame)
{
    int class = MPI_SUCCESS;

    if (frame->result != MPI_SUCCESS && !file_call_of(frame)->bad_handle)
        mpi.Error_class(frame->result, &class);
    if (class == MPI_ERR_FILE)
        report_bad_handle(frame);
}

struct file_call *file_call_begin(struct frame *frame, MPI_File handle)
{
    struct file_call *call = file_call_of(frame);

    call->saved_errno = errno;
    call->file = handle_find(&files_by_handle, HANDLE_KEY(handle));
    call->bad_handle = false;
    call->access.operation = operation_of(frame);
    frame->team = call->file ? call->file->team : team_of(frame, HANDLE_KEY(handle));
    if (frame->traits & CALL_COLLECTIVE) {
        frame_collective(frame, frame->team, 0);
    } else {
        frame->call->team = frame->team->id;
        independent_calls++;
    }
    /* Now, since MPI may not survive it. Open MPI turns a bad Fortran handle into NULL. */
    if (RARELY(!call->file) && (!handle || handle == MPI_FILE_NULL))
        report_bad_handle(frame);
    return call;
}

void file_open(struct frame *frame, MPI_Comm comm)
{
    file_call_of(frame)->saved_errno = errno;
    team_begin_making(frame, comm);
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
    team_hold(file->team);
    team_hold(file->comm);
    handle_add(&files_by_handle, &file->link, HANDLE_KEY(file->handle));
    LIST_INSERT_HEAD(&open_files, file, all);
}

void file_opened(struct frame *frame, const char *name, int mode, MPI_File *handle)
{
    struct file_call *call = file_call_of(frame);
    struct io_outcome outcome = { .error_number = file_call_take_errno(call) };
    struct io_opening opening = { .origin = file_origin(frame), .name = name ? name : "" };
    char text[MPI_MAX_ERROR_STRING];

    if (frame->result == MPI_SUCCESS) {
        struct team *team = team_make_alike(frame, STATE_TEAM_FILE);
        team_bind(team, HANDLE_KEY(*handle));
        if (team != &team_unknown)
            team_set_name(team, name);
        opening.id = team->id;
        opening.members = (uint32_t)team->facts.size;
        opening.writable = !(mode & MPI_MODE_RDONLY);
        opening.append = mode & MPI_MODE_APPEND;
        opening.temporary = mode & MPI_MODE_DELETE_ON_CLOSE;
        keep_file(frame,
                  (struct open_file){ .handle = *handle,
                                      .team = team,
                                      .comm = frame->team,
                                      .unit = 1,
                                      .pointer.position = POSITION_TO_ASK,
                                      .dense = true,
                                      .sequential = mode & MPI_MODE_SEQUENTIAL },
                  &opening);
    } else {
        /* MPICH leaves it unset, and its Fortran bindings then follow whatever was on the stack,
         * which our own calls may have put there. */
        if (handle && !handle_find(&files_by_handle, HANDLE_KEY(*handle)))
            *handle = MPI_FILE_NULL;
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

    if (!call->file)
        file_call_check_handle(frame);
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

void file_atomicity_set(struct frame *frame, int flag)
{
    struct open_file *file = begin_checks(frame);

    if (file)
        iocheck_set_atomicity(file->check, flag);
    end_checks(frame);
}

/* ROMIO walks the view for MPI_SEEK_CUR and MPI_SEEK_END itself, so asking once costs no more. */
void file_sought(struct frame *frame, MPI_Offset offset, int whence)
{
    struct open_file *file = begin_checks(frame);

    end_checks(frame);
    if (!file)
        return;
    file->pointer.contested |= file->pointer.users > 0;
    file->pointer.position =
        whence == MPI_SEEK_SET ? file_position_of(file, offset) : POSITION_TO_ASK;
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

void file_viewed(struct frame *frame, MPI_Offset displacement, MPI_Datatype etype,
                 MPI_Datatype filetype, const char *representation)
{
    struct open_file *file = file_call_of(frame)->file;
    struct io_view view = { .displacement = displacement };
    MPI_Count unit = 0;

    /* Both MPIs give up the old view before they refuse a new one, which leaves it unknown. */
    if (begin_checks(frame)) {
        mpi.Type_size_x(etype, &unit);
        file->converted = strcasecmp(representation, "native") != 0;
        if (!file->converted && !file->sequential)
            view.layout = file_view_layout(file->handle, displacement, unit, filetype);
    }
    if (file) {
        file->unit = view.unit = unit;
        file->dense = layout_is_dense(&view.layout);
        file->pointer.position = 0;
        iocheck_set_view(file->check, &view);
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
    team_released(frame);
    if (file) {
        team_drop(file->team);
        team_drop(file->comm);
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
