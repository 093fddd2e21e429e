#include "wrap/lifecycle.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "death/ending.h"
#include "death/ending_signal.h"
#include "files/iocheck.h"
#include "files/ordinary.h"
#include "host/facts.h"
#include "record/store/say.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "runtime/last_words.h"
#include "runtime/output.h"
#include "system/ancestors.h"
#include "system/keep_errno.h"
#include "system/signals.h"
#include "watchdog/thread_stack.h"
#include "watchdog/watch.h"
#include "wrap/communicators.h"
#include "wrap/errors.h"
#include "wrap/files.h"
#include "wrap/leaks.h"
#include "wrap/libc_calls.h"
#include "wrap/sessions.h"
#include "wrap/strict_collectives.h"
#include "wrap/thread_level.h"
#include "wrap/type_recipe.h"
#include "wrap/types.h"

#define NEXT(entry_point, Name)                                                                    \
    ((__typeof__(PMPI_##Name) *)library_next(entry_point, EXPORT_##Name))

struct options rank_options;
static struct frame *finalizing;

/* Threads may start and end sessions at once. Taken before any edit. */
static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static enum { NOT_RUNNING, RUNNING, ENDED } mpi_is;
static pid_t recorded_process;
static bool has_called_init;
static _Thread_local struct recorder_thread *self_before_end;

static void warn_of_option(const char *message, void *context)
{
    unsigned *count = context;
    char topic[] = "option-a";

    topic[sizeof topic - 2] += (char)(*count)++;
    say_once(topic, message);
}

/* Hands each signal to the part that it concerns. */
static enum signal_verdict observe_signal(const struct signal_seen *seen)
{
    if (seen->signal == SIGURG || seen->signal == SIGWINCH)
        return thread_stack_hold(seen->info, seen->context) ? SIGNAL_WAS_OURS : SIGNAL_PASS_ON;
    if (seen->signal == SIGBUS && seen->info->si_code > 0 && store_recover(seen->info->si_addr))
        return SIGNAL_WAS_OURS;
    ordinary_signalled(seen);
    return ending_signal_record(seen);
}

static void start_recording(bool is_in_handler)
{
    static const enum link_storage storages[] = { [OPTIONS_STATE_AUTO] = LINK_MAP_IF_LOCAL,
                                                  [OPTIONS_STATE_MAPPED] = LINK_MAP,
                                                  [OPTIONS_STATE_BUFFERED] = LINK_COPY };
    int saved_errno = errno;
    unsigned warnings = 0;

    options_from_environment(&rank_options, NULL, NULL);
    caller_init();
    store_configure(&rank_options);

    struct state *state = store_open(
        rank_options.dir, is_in_handler ? LINK_COPY : storages[rank_options.state], NULL);

    facts_log_start();
    /* Again, now that there is a keeper to choose the rank that speaks. */
    if (!store_identity()->spawned)
        options_from_environment(&rank_options, warn_of_option, &warnings);
    state->summary.strict = recorder.strict = rank_options.strict;
    recorder_start(state);
    if (rank_options.last_words)
        last_words_start();
    ending_start(&state->end);
    errno = saved_errno;
}

void lifecycle_ended_early(const struct signal_seen *seen, const struct early_output *output)
{
    /* A script may get over a program that fails, and go on to start the real one. */
    if (!seen->signal && ancestor_has_our_rank(ancestor_above(getppid())))
        return;
    start_recording(true);
    for (int i = 0; i < 2; i++)
        output_written(STDOUT_FILENO + i, output->text[i], output->length[i]);
    ending_before_init(seen);
}

/* The first attribute set on MPI_COMM_SELF is the last deleted. After it the program has no more
 * say, and MPI is still whole. */
static int on_last_attribute_deleted(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    if (sessions_count_uses() > 1) {
        teams_release_world();
        return MPI_SUCCESS;
    }
    if (finalizing) {
        frame_returned(finalizing);
        thread_level_check_end(finalizing);
        frame_inside(finalizing);
    }
    recorder.state->summary.stage = STATE_FINALIZING;
    errors_stop();
    teams_release_world();
    return MPI_SUCCESS;
}

static int copy_no_attribute(MPI_Comm comm, int key, void *context, void *in, void *out,
                             int *copied)
{
    (void)comm, (void)key, (void)context, (void)in, (void)out;
    *copied = 0;
    return MPI_SUCCESS;
}

static void follow_finalize(void)
{
    int key;

    if (mpi.Comm_create_keyval(copy_no_attribute, on_last_attribute_deleted, &key, NULL) ==
        MPI_SUCCESS) {
        mpi.Comm_set_attr(MPI_COMM_SELF, key, NULL);
        mpi.Comm_free_keyval(&key);
    }
}

/* A session has a level of its own, which a later one may raise. */
static enum state_thread_level thread_level(void)
{
    int level = MPI_THREAD_MULTIPLE;

    if (sessions_have_world() && sessions_count_uses() == 1 && mpi_is == NOT_RUNNING)
        mpi.Query_thread(&level);
    if (level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED)
        return level == MPI_THREAD_SINGLE ? STATE_SINGLE : STATE_FUNNELED;
    return level == MPI_THREAD_SERIALIZED ? STATE_SERIALIZED : STATE_MULTIPLE;
}

static void learn_world(struct state_summary *summary)
{
    char version[LIBRARY_VERSION_TEXT_MAX] = "";
    MPI_Group world = sessions_make_world_group();
    int rank = 0, size = 0, length;

    if (world) {
        mpi.Group_rank(world, &rank);
        mpi.Group_size(world, &size);
        mpi.Group_free(&world);
    }
    mpi.Get_library_version(version, &length);
    summary->mpi_rank = rank;
    summary->mpi_size = size;
    ending_arm();
    signals_of_front->watch(observe_signal);
    facts_log_mpi(version, library.mpi_path);
    store_joined(rank, size);
}

/* A session may be started after MPI has ended. */
static void resume_recording(void)
{
    recorder.state->summary.stage = STATE_RUNNING;
    recorder.state->summary.finalize_site = 0;
    ending_resume();
    watch_resume();
    if (!recorder_self)
        recorder_self = self_before_end;
    recorder_open();
}

/* False for a second MPI_Init, or for one that MPI or another tool makes under ours. If true, the
 * thread has the turn until init_end. */
static bool init_begin(struct frame *frame, enum call_id id, struct entry_point entry_point)
{
    bool is_first = false;

    frame->thread = NULL;
    if (recorded_process && recorded_process != getpid())
        return false;
    pthread_mutex_lock(&turn);

    bool is_wanted = id == CALL_Session_init || !has_called_init;

    if (!recorder.state) {
        is_first = true;
        recorded_process = getpid();
        start_recording(false);
        recorder.state->summary.init_call = id;
        libc_calls_start();
        signals_of_front->watch(observe_signal);
        watch_start();
    } else if (is_wanted && mpi_is == ENDED && !(recorder_self && recorder_self->frame)) {
        resume_recording();
    } else if (mpi_is != RUNNING) {
        is_wanted = false;
    }
    if (!is_wanted || !frame_enter(frame, id, CALL_KIND_INIT, 0, entry_point)) {
        pthread_mutex_unlock(&turn);
        return false;
    }
    has_called_init |= id != CALL_Session_init;
    frame->call->flags |= is_first ? 0 : STATE_CALL_BESIDE_OTHERS;
    frame_inside(frame);
    return true;
}

static void add_use(const struct frame *frame, const MPI_Session *session)
{
    if (session)
        sessions_add(*session, frame->site);
    else
        sessions_set_world(true);
    recorder.state->summary.thread_level = thread_level();
    thread_level_start(frame);
}

static void follow_world(const struct frame *frame)
{
    follow_finalize();
    errors_watch_world();
    comms_start(frame, store_identity()->parent_comm);
    library_find_built_in_requests(MPI_COMM_SELF);
}

static void first_use_began(struct frame *frame, const MPI_Session *session)
{
    struct state_summary *summary = &recorder.state->summary;

    /* No other thread can edit yet, and some of this is slow. */
    add_use(frame, session);
    learn_world(summary);
    errors_start();
    files_start();
    frame_returned(frame);
    recipes_start();
    teams_start(store_identity()->world, summary->mpi_rank, summary->mpi_size);
}

static void later_use_began(struct frame *frame, const MPI_Session *session)
{
    frame_returned(frame);
    add_use(frame, session);
    iocheck_expect_threads();
    if (mpi_is == ENDED) {
        teams_forget_handles();
        types_forget_all();
        errors_start();
    }
}

static void end_recording(struct frame *frame)
{
    files_finish(frame);
    if (recorder.strict)
        leaks_log_all();
    errors_forget();
    recorder.state->summary.stage = STATE_FINALIZED;
    mpi_is = ENDED;
    frame->result = MPI_SUCCESS; /* there is no MPI left to explain an error */
    frame_leave(frame);
    self_before_end = recorder_self;
    recorder_close();
    watch_stop();
    ending_finalized();
}

static void init_failed(struct frame *frame)
{
    if (mpi_is == NOT_RUNNING) {
        recorder_close();
        frame->thread = NULL;
        return;
    }
    frame_returned(frame);
    if (mpi_is == ENDED)
        end_recording(frame);
    else
        frame_leave(frame);
}

/* `session` is NULL after MPI_Init. */
static int init_end(struct frame *frame, const MPI_Session *session, int result)
{
    KEEP_ERRNO;

    frame->result = result;
    if (mpi_is == NOT_RUNNING)
        watch_init_done();
    if (result != MPI_SUCCESS) {
        init_failed(frame);
    } else {
        (mpi_is == NOT_RUNNING ? first_use_began : later_use_began)(frame, session);
        if (!session)
            follow_world(frame);
        recorder.state->summary.stage = STATE_RUNNING;
        mpi_is = RUNNING;
        frame_leave(frame);
        recorder_open();
    }
    pthread_mutex_unlock(&turn);
    return result;
}

int wrap_Init(struct entry_point entry_point, int *argc, char ***argv)
{
    FRAME(frame);

    if (!init_begin(&frame, CALL_Init, entry_point))
        return NEXT(entry_point, Init)(argc, argv);
    return init_end(&frame, NULL, NEXT(entry_point, Init)(argc, argv));
}

int wrap_Init_thread(struct entry_point entry_point, int *argc, char ***argv, int required,
                     int *provided)
{
    FRAME(frame);

    if (!init_begin(&frame, CALL_Init_thread, entry_point))
        return NEXT(entry_point, Init_thread)(argc, argv, required, provided);
    return init_end(&frame, NULL, NEXT(entry_point, Init_thread)(argc, argv, required, provided));
}

int wrap_Session_init(struct entry_point entry_point, MPI_Info info, MPI_Errhandler handler,
                      MPI_Session *session)
{
    int (*next)(MPI_Info, MPI_Errhandler, MPI_Session *) =
        (__typeof__(next))library_next(entry_point, EXPORT_Session_init);
    FRAME(frame);

    if (!init_begin(&frame, CALL_Session_init, entry_point))
        return next(info, handler, session);
    return init_end(&frame, session, next(info, handler, session));
}

/* Goes inside the call. `stage` is the rank's from now on if this is its last use of MPI. */
static void finalize_begin(struct frame *frame, bool is_last, enum state_stage stage)
{
    if (is_last) {
        recorder.state->summary.finalize_site = frame->site;
        recorder.state->summary.stage = stage;
    } else {
        frame->call->flags |= STATE_CALL_BESIDE_OTHERS;
    }
    strict_collectives_finish();
    frame_inside(frame);
    strict_collectives_meet(frame);
    ending_finalizing();
}

int wrap_Finalize(struct entry_point entry_point)
{
    FRAME(frame);

    if (!frame_enter(&frame, CALL_Finalize, CALL_KIND_FINALIZE, 0, entry_point))
        return NEXT(entry_point, Finalize)();
    finalize_begin(&frame, sessions_have_world() && sessions_count_uses() == 1,
                   STATE_FINALIZE_CALLBACKS);
    finalizing = &frame;

    int result = frame.result = NEXT(entry_point, Finalize)();

    finalizing = NULL;
    pthread_mutex_lock(&turn);
    frame_returned(&frame);
    sessions_set_world(false);
    /* A callback may have ended the last session. */
    if (sessions_count_uses() == 0) {
        recorder.state->summary.finalize_site = frame.site;
        end_recording(&frame);
    } else {
        frame_leave(&frame);
    }
    pthread_mutex_unlock(&turn);
    return result;
}

/* Only the last keeps the turn while it waits: another session may be what ends that wait. */
int wrap_Session_finalize(struct entry_point entry_point, MPI_Session *session)
{
    int (*next)(MPI_Session *) =
        (__typeof__(next))library_next(entry_point, EXPORT_Session_finalize);
    uint64_t site = 0;
    FRAME(frame);

    pthread_mutex_lock(&turn);
    if (!frame_enter(&frame, CALL_Session_finalize, CALL_KIND_FINALIZE, 0, entry_point)) {
        pthread_mutex_unlock(&turn);
        return next(session);
    }

    bool is_open = session && sessions_remove(*session, &site);
    bool is_last = is_open && sessions_count_uses() == 0;

    teams_release_world();
    if (!is_last)
        pthread_mutex_unlock(&turn);
    finalize_begin(&frame, is_last, STATE_FINALIZING);

    int result = frame.result = next(session);

    frame_returned(&frame);
    if (is_open && result != MPI_SUCCESS) {
        sessions_add(*session, site);
        recorder.state->summary.stage = STATE_RUNNING;
    }
    if (is_last && result == MPI_SUCCESS)
        end_recording(&frame);
    else
        frame_leave(&frame);
    if (is_last)
        pthread_mutex_unlock(&turn);
    return result;
}

int wrap_Abort(struct entry_point entry_point, MPI_Comm comm, int code)
{
    FRAME(frame);

    if (!frame_enter(&frame, CALL_Abort, CALL_KIND_ABORT, 0, entry_point)) {
        ending_abort(code, 0);
        return NEXT(entry_point, Abort)(comm, code);
    }
    frame_inside(&frame);
    ending_abort(code, frame.site);
    frame.result = NEXT(entry_point, Abort)(comm, code);
    frame_returned(&frame);
    return frame_leave(&frame);
}
