/* The handlers that stand in for MPI's: see wrap/errors.h. */
#include <stdarg.h>
#include <string.h>

#include "wrap/errors.h"
#include "wrap/sessions.h"
#include "wrap/teams.h"

enum action { FATAL, ABORT, RETURN, ACTIONS };

/* MPICH differs in three ways. What was never given a handler uses, at the time of the error, that
 * of MPI_COMM_WORLD; since 4.2, that of MPI_COMM_SELF if it has one. Since 4.3, a call whose
 * handler is a function returns MPI_SUCCESS, so none can stand in for MPI_ERRORS_RETURN. And a new
 * file takes the default handler with no reference, but drops one when it is closed. */

static bool started;
/* By action; 0 where there is none. */
static MPI_Errhandler real[ACTIONS], for_comm[ACTIONS], for_win[ACTIONS], for_file[ACTIONS];
/* Stands in for MPICH's lack of a handler, on the first communicator that MPICH turns to. */
static MPI_Errhandler for_default;
static bool tries_self_first;
/* Under MPICH, the program has given these no handler. */
static bool self_is_unset, world_is_unset;

/* Open MPI passes the name of the function after the code, and exports its handlers. Calling one
 * directly keeps its message as it would have been. */
#ifdef OPEN_MPI
#define NAME_OF_FUNCTION(arguments) va_arg(arguments, const char *)
#define FIND_HANDLER(name) library.find_function(name)
#else
#define NAME_OF_FUNCTION(arguments) NULL
#define FIND_HANDLER(name) NULL
#endif

/* With threads, a handler must not touch its own object in MPICH 4.3, and fails an assertion in
 * MPICH 4.0 if it makes nearly any call but the first of these. */
static void end_through_another(uint64_t object, enum action action, int code)
{
    MPI_Comm other = object == HANDLE_KEY(MPI_COMM_SELF) ? MPI_COMM_WORLD : MPI_COMM_SELF;

    if (self_is_unset && !tries_self_first) {
        mpi.Comm_call_errhandler(MPI_COMM_SELF, code);
    } else if (tries_self_first && sessions_have_world()) {
        mpi.Comm_set_errhandler(other, real[action]);
        mpi.Comm_call_errhandler(other, code);
    } else if (tries_self_first) {
        sessions_call_handler(real[action], code);
    }
}

#define DEFINE_HANDLER(Kind, kind, ACTION)                                                         \
    static void on_##kind##_##ACTION(MPI_##Kind *object, int *code, ...)                           \
    {                                                                                              \
        va_list arguments;                                                                         \
                                                                                                   \
        va_start(arguments, code);                                                                 \
        act_on_##kind(ACTION, object, code, NAME_OF_FUNCTION(arguments));                          \
        va_end(arguments);                                                                         \
    }

/* An error in a question that we ask of MPI is not the program's, and one that a wrapped call
 * returns is logged then. */
#define DEFINE_HANDLERS(Kind, kind)                                                                \
    static void act_on_##kind(enum action action, MPI_##Kind *object, int *code,                   \
                              const char *function)                                                \
    {                                                                                              \
        MPI_##Kind##_errhandler_function *end;                                                     \
                                                                                                   \
        if (action == RETURN)                                                                      \
            errors_log_unwrapped(function, *code);                                                 \
        if (action == RETURN || frame_is_editing())                                                \
            return;                                                                                \
        errors_record_fatal(*code, function);                                                      \
        *(void **)&end =                                                                           \
            FIND_HANDLER(action == FATAL ? "ompi_mpi_errors_are_fatal_" #kind "_handler"           \
                                         : "ompi_mpi_errors_abort_" #kind "_handler");             \
        if (end)                                                                                   \
            end(object, code, function, NULL);                                                     \
        end_through_another(HANDLE_KEY(*object), action, *code);                                   \
        mpi.Kind##_set_errhandler(*object, real[action]);                                          \
        mpi.Kind##_call_errhandler(*object, *code);                                                \
    }                                                                                              \
    DEFINE_HANDLER(Kind, kind, FATAL)                                                              \
    DEFINE_HANDLER(Kind, kind, ABORT)                                                              \
    DEFINE_HANDLER(Kind, kind, RETURN)                                                             \
    static void create_for_##kind(enum action action)                                              \
    {                                                                                              \
        MPI_##Kind##_errhandler_function *const functions[ACTIONS] = { on_##kind##_FATAL,          \
                                                                       on_##kind##_ABORT,          \
                                                                       on_##kind##_RETURN };       \
                                                                                                   \
        mpi.Kind##_create_errhandler(functions[action], &for_##kind[action]);                      \
    }

DEFINE_HANDLERS(Comm, comm)
DEFINE_HANDLERS(Win, win)
DEFINE_HANDLERS(File, file)

/* Returns ACTIONS if the handler is not among them. */
static enum action action_of(const MPI_Errhandler handlers[ACTIONS], MPI_Errhandler handler)
{
    enum action action = FATAL;

    while (action < ACTIONS && (!handler || handlers[action] != handler))
        action++;
    return action;
}

/* Only to compare. */
static MPI_Errhandler handler_of(MPI_Comm comm)
{
    MPI_Errhandler handler = 0;

    if (mpi.Comm_get_errhandler(comm, &handler) == MPI_SUCCESS) {
        MPI_Errhandler reference = handler;

        mpi.Errhandler_free(&reference);
    }
    return handler;
}

static void on_error_by_default(MPI_Comm *comm, int *code, ...)
{
    if (frame_is_editing())
        return;
    if (tries_self_first && !self_is_unset)
        mpi.Comm_call_errhandler(MPI_COMM_SELF, *code);
    else if (world_is_unset)
        act_on_comm(FATAL, comm, code, NULL);
    else if (tries_self_first && action_of(for_comm, handler_of(MPI_COMM_WORLD)) < ACTIONS)
        act_on_comm(action_of(for_comm, handler_of(MPI_COMM_WORLD)), comm, code, NULL);
    else
        mpi.Comm_call_errhandler(MPI_COMM_WORLD, *code);
}

/* The launcher may have been told to start with another handler than MPI_ERRORS_ARE_FATAL. */
void errors_watch_comm(MPI_Comm comm)
{
    enum action action = comm == MPI_COMM_NULL ? ACTIONS : action_of(real, handler_of(comm));

    if (started && action < ACTIONS)
        mpi.Comm_set_errhandler(comm, for_comm[action]);
}

static void watch_default(void)
{
    self_is_unset = false;
    if (handler_of(MPI_COMM_WORLD) != MPI_ERRORS_ARE_FATAL ||
        handler_of(MPI_COMM_SELF) != MPI_ERRORS_ARE_FATAL) {
        errors_watch_comm(MPI_COMM_WORLD);
        errors_watch_comm(MPI_COMM_SELF);
    } else if (mpi.Comm_create_errhandler(on_error_by_default, &for_default) == MPI_SUCCESS) {
        self_is_unset = world_is_unset = true;
        mpi.Comm_set_errhandler(tries_self_first ? MPI_COMM_SELF : MPI_COMM_WORLD, for_default);
    }
}

/* MPICH 4.2 is the first of MPI 4.1. Intel MPI has that version, and keeps to the older way. */
static bool is_self_the_default(void)
{
    char maker[LIBRARY_VERSION_TEXT_MAX] = "";
    int version = 0, subversion = 0, length;

    mpi.Get_version(&version, &subversion);
    mpi.Get_library_version(maker, &length);
    return version * 10 + subversion >= 41 && !strstr(maker, "Intel(R) MPI");
}

void errors_start(void)
{
    tries_self_first = library_is_mpich && is_self_the_default();
    /* In the older ones, a session too sets up MPI_COMM_SELF. */
    self_is_unset = library_is_mpich && !tries_self_first;
    real[FATAL] = MPI_ERRORS_ARE_FATAL;
    /* The header that we were built with may be older than MPI_ERRORS_ABORT. */
#ifdef OPEN_MPI
    real[ABORT] = library.find_object("ompi_mpi_errors_abort");
#elif defined MPI_ABI_VERSION
    real[ABORT] = MPI_ERRORS_ABORT;
#else
    real[ABORT] = (MPI_Errhandler)0x54000003;
#endif
    real[RETURN] = library_is_mpich ? 0 : MPI_ERRORS_RETURN;
    for (enum action action = FATAL; action < ACTIONS; action++) {
        if (real[action]) {
            create_for_comm(action);
            create_for_win(action);
        }
    }
    started = true;
}

void errors_watch_world(void)
{
    MPI_Comm parent = MPI_COMM_NULL;

    if (library_is_mpich) {
        watch_default();
        return;
    }
    mpi.Comm_get_parent(&parent);
    errors_watch_comm(MPI_COMM_WORLD);
    errors_watch_comm(MPI_COMM_SELF);
    errors_watch_comm(parent);
}

/* Objects that have the handler keep it, so its value is still needed. */
static void release(MPI_Errhandler handler)
{
    if (handler)
        mpi.Errhandler_free(&handler);
}

void errors_stop(void)
{
    if (!started)
        return;
    started = false;
    release(for_default);
    for (enum action action = FATAL; action < ACTIONS; action++) {
        release(for_comm[action]);
        release(for_win[action]);
        release(for_file[action]);
    }
}

void errors_forget(void)
{
    started = false;
    for_default = 0;
    memset(for_comm, 0, sizeof for_comm);
    memset(for_win, 0, sizeof for_win);
    memset(for_file, 0, sizeof for_file);
}

void errors_watch_window(MPI_Win win)
{
    if (started && !library_is_mpich)
        mpi.Win_set_errhandler(win, for_win[FATAL]);
}

static void substitute(const MPI_Errhandler ours[ACTIONS], MPI_Errhandler *handler)
{
    enum action action = action_of(real, *handler);

    if (started && action < ACTIONS && ours[action])
        *handler = ours[action];
}

void errors_substitute_comm(MPI_Errhandler *handler)
{
    substitute(for_comm, handler);
}

void errors_substitute_window(MPI_Errhandler *handler)
{
    substitute(for_win, handler);
}

/* Made late, since it would start MPI's I/O in programs that have none. Errors that a file's calls
 * return are judged elsewhere. */
void errors_substitute_file(MPI_File file, MPI_Errhandler *handler)
{
    enum action action = action_of(real, *handler);

    if (!started || action >= RETURN || (library_is_mpich && file == MPI_FILE_NULL))
        return;
    if (!for_file[action])
        create_for_file(action);
    substitute(for_file, handler);
}

static void return_by_default(MPI_Comm comm)
{
    if (handler_of(comm) == for_default)
        mpi.Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

/* An error that is to be returned must not pass through for_default, which would lose its code. */
void errors_comm_changed(int result, MPI_Comm comm, MPI_Errhandler handler)
{
    bool is_default = comm == MPI_COMM_SELF || (comm == MPI_COMM_WORLD && self_is_unset);
    bool returns = handler == MPI_ERRORS_RETURN;

    if (!started || result != MPI_SUCCESS)
        return;
    self_is_unset &= comm != MPI_COMM_SELF;
    world_is_unset &= comm != MPI_COMM_WORLD;
    if (!tries_self_first || !is_default)
        return;
    if (comm == MPI_COMM_WORLD)
        mpi.Comm_set_errhandler(MPI_COMM_SELF, returns ? MPI_ERRORS_RETURN : for_default);
    if (returns)
        teams_visit_new_of_one(return_by_default);
}

/* The program will free what it gets, so MPI itself must hand out the reference. */
#define DISGUISE(Kind, object, handler, which)                                                     \
    do {                                                                                           \
        MPI_Errhandler ours = *(handler);                                                          \
        enum action shown = (which);                                                               \
                                                                                                   \
        if (shown == ACTIONS)                                                                      \
            break;                                                                                 \
        mpi.Kind##_set_errhandler(object, real[shown]);                                            \
        mpi.Kind##_get_errhandler(object, handler);                                                \
        mpi.Kind##_set_errhandler(object, ours);                                                   \
        mpi.Errhandler_free(&ours);                                                                \
    } while (0)

void errors_disguise_comm(int result, MPI_Comm comm, MPI_Errhandler *handler)
{
    if (!started || result != MPI_SUCCESS)
        return;

    bool is_unset =
        *handler == for_default || (comm == MPI_COMM_SELF && self_is_unset && tries_self_first);

    DISGUISE(Comm, comm, handler, is_unset ? FATAL : action_of(for_comm, *handler));
}

void errors_disguise_window(int result, MPI_Win win, MPI_Errhandler *handler)
{
    if (started && result == MPI_SUCCESS)
        DISGUISE(Win, win, handler, action_of(for_win, *handler));
}

void errors_disguise_file(int result, MPI_File file, MPI_Errhandler *handler)
{
    if (started && result == MPI_SUCCESS)
        DISGUISE(File, file, handler, action_of(for_file, *handler));
}
