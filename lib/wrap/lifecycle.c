#include "wrap/lifecycle.h"

#include <errno.h>

#include "death/ending.h"
#include "death/ending_signal.h"
#include "files/ordinary.h"
#include "host/facts.h"
#include "record/store/say.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "runtime/last_words.h"
#include "system/signals.h"
#include "watchdog/thread_stack.h"
#include "watchdog/watch.h"
#include "wrap/communicators.h"
#include "wrap/errors.h"
#include "wrap/files.h"
#include "wrap/leaks.h"
#include "wrap/libc_calls.h"
#include "wrap/strict_collectives.h"
#include "wrap/thread_level.h"
#include "wrap/type_recipe.h"

#define NEXT(entry_point, Name)                                                                    \
    ((__typeof__(PMPI_##Name) *)library_next(entry_point, EXPORT_##Name))

/* MPI_MAX_LIBRARY_VERSION_STRING of any MPI that a back end may meet. */
enum { VERSION_TEXT_MAX = 8192 };

struct options rank_options;
static struct frame *finalizing;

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
    store_share_with(rank_options.support_group);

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

void lifecycle_crashed_early(const struct signal_seen *seen)
{
    start_recording(true);
    ending_early_crash(seen);
}

/* The first attribute set on MPI_COMM_SELF is the last deleted. After it the program has no more
 * say, and MPI is still whole. */
static int on_last_attribute_deleted(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    if (finalizing) {
        frame_returned(finalizing);
        thread_level_check_end(finalizing);
        frame_inside(finalizing);
    }
    recorder.state->summary.stage = STATE_FINALIZING;
    errors_stop();
    teams_stop();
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

static void learn_world(struct state_summary *summary)
{
    _Static_assert(MPI_THREAD_SINGLE == (int)STATE_SINGLE &&
                       MPI_THREAD_MULTIPLE == (int)STATE_MULTIPLE,
                   "thread levels are recorded as they are given");
    char version[VERSION_TEXT_MAX] = "";
    int level = MPI_THREAD_MULTIPLE, rank = 0, size = 0, length;

    mpi.Query_thread(&level);
    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    mpi.Get_library_version(version, &length);
    summary->thread_level = (uint32_t)level;
    summary->mpi_rank = rank;
    summary->mpi_size = size;
    ending_arm();
    signals_of_front->watch(observe_signal);
    facts_log_mpi(version, library.mpi_path);
    store_joined(rank, size);
}

/* False for a second MPI_Init, or another tool's PMPI_Init under ours. */
static bool init_begin(struct frame *frame, enum call_id id, struct entry_point entry_point)
{
    frame->thread = NULL;
    if (recorder.state)
        return false;
    start_recording(false);
    libc_calls_start();
    signals_of_front->watch(observe_signal);
    watch_start();
    if (!frame_enter(frame, id, CALL_KIND_INIT, 0, entry_point))
        return false;
    frame_inside(frame);
    return true;
}

static int init_end(struct frame *frame, int result)
{
    int saved_errno = errno;

    watch_init_done();
    if (result != MPI_SUCCESS) {
        recorder_close();
        frame->thread = NULL;
        errno = saved_errno;
        return result;
    }
    learn_world(&recorder.state->summary);
    follow_finalize();
    errors_start();
    files_start();
    frame_returned(frame);
    recipes_start();
    thread_level_start(frame);
    teams_start(store_identity()->world);
    comms_start(frame, store_identity()->parent_comm);
    recorder.state->summary.stage = STATE_RUNNING;
    frame->result = result;
    frame_leave(frame);
    recorder_open();
    errno = saved_errno;
    return result;
}

int wrap_Init(struct entry_point entry_point, int *argc, char ***argv)
{
    FRAME(frame);

    if (!init_begin(&frame, CALL_Init, entry_point))
        return NEXT(entry_point, Init)(argc, argv);
    return init_end(&frame, NEXT(entry_point, Init)(argc, argv));
}

int wrap_Init_thread(struct entry_point entry_point, int *argc, char ***argv, int required,
                     int *provided)
{
    FRAME(frame);

    if (!init_begin(&frame, CALL_Init_thread, entry_point))
        return NEXT(entry_point, Init_thread)(argc, argv, required, provided);
    return init_end(&frame, NEXT(entry_point, Init_thread)(argc, argv, required, provided));
}

int wrap_Finalize(struct entry_point entry_point)
{
    FRAME(frame);

    if (!frame_enter(&frame, CALL_Finalize, CALL_KIND_FINALIZE, 0, entry_point))
        return NEXT(entry_point, Finalize)();
    recorder.state->summary.finalize_site = frame.site;
    recorder.state->summary.stage = STATE_FINALIZE_CALLBACKS;
    strict_collectives_finish();
    frame_inside(&frame);
    strict_collectives_meet(&frame);
    ending_finalizing();
    finalizing = &frame;

    int result = NEXT(entry_point, Finalize)();

    finalizing = NULL;
    frame_returned(&frame);
    files_finish(&frame);
    if (recorder.strict)
        leaks_log_all();
    recorder.state->summary.stage = STATE_FINALIZED;
    frame.result = MPI_SUCCESS; /* there is no MPI left to explain an error */
    frame_leave(&frame);
    recorder_close();
    watch_stop();
    ending_finalized();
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
