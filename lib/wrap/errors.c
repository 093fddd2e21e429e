#include "wrap/errors.h"

#include <errno.h>
#include <stdarg.h>

#include "record/log.h"
#include "stack/stack.h"
#include "watch/call_text.h"
#include "watch/ending.h"
#include "wrap/frame.h"

#ifdef OPEN_MPI
enum { FALLS_BACK_ON_WORLD = false, FILES_KEEP_HANDLERS = true };
#else
/* In MPICH, whatever was never given a handler uses the one that MPI_COMM_WORLD has at the time.
 * And a new file takes the default handler with no reference, but drops one when it is closed. */
enum { FALLS_BACK_ON_WORLD = true, FILES_KEEP_HANDLERS = false };
#endif

static bool started;
static MPI_Errhandler for_default, for_comm, for_window, for_file;
static bool world_is_fatal = true;

static _Thread_local char bad_argument[80];

struct error {
    int error_class;
    char text[MPI_MAX_ERROR_STRING];
};

static struct error error_of(int code)
{
    struct error error = { .error_class = code };
    int length;

    mpi.Error_class(code, &error.error_class);
    mpi.Error_string(code, error.text, &length);
    return error;
}

void errors_note_rank(int rank, int size)
{
    struct textbuf text = textbuf_on(bad_argument, sizeof bad_argument);

    textbuf_add(&text, "; rank ");
    textbuf_add_int(&text, rank);
    textbuf_add(&text, " was given, and the last is ");
    textbuf_add_int(&text, size - 1);
}

void errors_note_count(int64_t count)
{
    struct textbuf text = textbuf_on(bad_argument, sizeof bad_argument);

    textbuf_add(&text, "; the count given was ");
    textbuf_add_int(&text, count);
}

/* `function` is MPI's own word for the call, for one that we do not wrap; it may be NULL. */
static void record_fatal(int code, const char *function)
{
    const struct recorder_thread *thread = recorder_self;
    const struct state_call *call = thread && thread->frame ? thread->current : NULL;
    struct error error = error_of(code);
    char words[ENDING_CALL_MAX];
    struct textbuf text = textbuf_on(words, sizeof words);

    if (call)
        call_text(recorder.state, call, &text);
    else if (function)
        textbuf_add(&text, function);
    textbuf_add(&text, bad_argument);
    ending_mpi_error(error.error_class, error.text, words, call ? call->site : 0);
}

/* Open MPI passes the name of the function after the code, and exports its fatal handlers. Calling
 * one directly keeps its message as it would have been. */
#ifdef OPEN_MPI
#define NAME_OF_FUNCTION(arguments) va_arg(arguments, const char *)
#else
#define NAME_OF_FUNCTION(arguments) NULL
#endif

/* An error in a question that we ask of MPI is not the program's. */
#define DEFINE_HANDLER(Kind, kind)                                                                 \
    static void end_##kind(MPI_##Kind *object, int *code, const char *function)                    \
    {                                                                                              \
        MPI_##Kind##_errhandler_function *fatal;                                                   \
                                                                                                   \
        record_fatal(*code, function);                                                             \
        *(void **)&fatal = library.find_function("ompi_mpi_errors_are_fatal_" #kind "_handler");   \
        if (fatal)                                                                                 \
            fatal(object, code, function, NULL);                                                   \
        mpi.Kind##_set_errhandler(*object, MPI_ERRORS_ARE_FATAL);                                  \
        mpi.Kind##_call_errhandler(*object, *code);                                                \
    }                                                                                              \
    static void on_##kind##_error(MPI_##Kind *object, int *code, ...)                              \
    {                                                                                              \
        va_list arguments;                                                                         \
                                                                                                   \
        va_start(arguments, code);                                                                 \
        if (!frame_is_editing())                                                                   \
            end_##kind(object, code, NAME_OF_FUNCTION(arguments));                                 \
        va_end(arguments);                                                                         \
    }

DEFINE_HANDLER(Comm, comm)
DEFINE_HANDLER(Win, win)
DEFINE_HANDLER(File, file)

static void on_error_by_default(MPI_Comm *comm, int *code, ...)
{
    if (frame_is_editing())
        return;
    if (world_is_fatal)
        end_comm(comm, code, NULL);
    else
        mpi.Comm_call_errhandler(MPI_COMM_WORLD, *code);
}

/* The launcher may have been told to start with another handler. */
static void watch_comm(MPI_Comm comm)
{
    MPI_Errhandler handler;

    if (comm == MPI_COMM_NULL || mpi.Comm_get_errhandler(comm, &handler) != MPI_SUCCESS)
        return;
    if (handler == MPI_ERRORS_ARE_FATAL)
        mpi.Comm_set_errhandler(comm, for_default);
    mpi.Errhandler_free(&handler);
}

void errors_start(void)
{
    MPI_Comm parent = MPI_COMM_NULL;

    started = mpi.Comm_create_errhandler(FALLS_BACK_ON_WORLD ? on_error_by_default : on_comm_error,
                                         &for_default) == MPI_SUCCESS &&
              mpi.Comm_create_errhandler(on_comm_error, &for_comm) == MPI_SUCCESS &&
              mpi.Win_create_errhandler(on_win_error, &for_window) == MPI_SUCCESS;
    if (!started)
        return;
    watch_comm(MPI_COMM_WORLD);
    if (!FALLS_BACK_ON_WORLD) {
        watch_comm(MPI_COMM_SELF);
        mpi.Comm_get_parent(&parent);
        watch_comm(parent);
    }
}

void errors_stop(void)
{
    MPI_Errhandler *all[] = { &for_default, &for_comm, &for_window, &for_file };

    for (size_t i = 0; started && i < sizeof all / sizeof *all; i++)
        if (*all[i])
            mpi.Errhandler_free(all[i]);
    started = false;
}

void errors_watch_window(MPI_Win win)
{
    if (started && !FALLS_BACK_ON_WORLD)
        mpi.Win_set_errhandler(win, for_window);
}

void errors_substitute_comm(MPI_Comm comm, MPI_Errhandler *handler)
{
    if (!started)
        return;
    if (comm == MPI_COMM_WORLD)
        world_is_fatal = *handler == MPI_ERRORS_ARE_FATAL;
    if (*handler == MPI_ERRORS_ARE_FATAL)
        *handler = for_comm;
}

void errors_substitute_window(MPI_Errhandler *handler)
{
    if (started && *handler == MPI_ERRORS_ARE_FATAL)
        *handler = for_window;
}

/* Made late, since it would start MPI's I/O in programs that have none. */
void errors_substitute_file(MPI_Errhandler *handler)
{
    if (FILES_KEEP_HANDLERS && started && *handler == MPI_ERRORS_ARE_FATAL &&
        (for_file || mpi.File_create_errhandler(on_file_error, &for_file) == MPI_SUCCESS))
        *handler = for_file;
}

/* The program will free what it gets, so MPI itself must hand out the reference. */
#define DISGUISE(Kind, object, handler)                                                            \
    do {                                                                                           \
        MPI_Errhandler ours = *(handler);                                                          \
                                                                                                   \
        mpi.Kind##_set_errhandler(object, MPI_ERRORS_ARE_FATAL);                                   \
        mpi.Kind##_get_errhandler(object, handler);                                                \
        mpi.Kind##_set_errhandler(object, ours);                                                   \
        mpi.Errhandler_free(&ours);                                                                \
    } while (0)

void errors_disguise_comm(int result, MPI_Comm comm, MPI_Errhandler *handler)
{
    if (started && result == MPI_SUCCESS && (*handler == for_default || *handler == for_comm))
        DISGUISE(Comm, comm, handler);
}

void errors_disguise_window(int result, MPI_Win win, MPI_Errhandler *handler)
{
    if (started && result == MPI_SUCCESS && *handler == for_window)
        DISGUISE(Win, win, handler);
}

void errors_disguise_file(int result, MPI_File file, MPI_Errhandler *handler)
{
    if (started && result == MPI_SUCCESS && for_file && *handler == for_file)
        DISGUISE(File, file, handler);
}

void errors_log_returned(enum call_id call, uint64_t site, int code)
{
    int saved_errno = errno;
    struct error error = error_of(code);
    struct event event;

    bad_argument[0] = '\0';
    if (log_begin_counted(&event, "mpi-error", group_mix(site, (uint64_t)error.error_class))) {
        uint64_t frames[STACK_MAX_FRAMES];

        event_add_text(&event, "call", call_name(call));
        event_add_int(&event, "class", error.error_class);
        event_add_hex(&event, "site", site);
        event_add_addresses(&event, "stack", frames, stack_of_self(frames, STACK_MAX_FRAMES));
        event_add_text(&event, "text", error.text);
        log_append(&event);
    }
    errno = saved_errno;
}
