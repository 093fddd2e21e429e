#include "record/store_shared.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>

#include "format/state.h"
#include "record/libc.h"
#include "record/log.h"
#include "record/log_queue.h"
#include "record/log_say.h"
#include "record/store_mount.h"
#include "record/store_snapshot.h"
#include "record/store_thread.h"

struct store_shared store;

static struct {
    struct store_files created;
    struct store_files moved;
    size_t log_offset;
    const char *topic; /* for claim_topic */
    bool has_directory;
    bool tried_files;
    bool told_fault;
} work;

static struct state snapshot;

static int on_storage(int (*step)(void))
{
    return store.on_fuse ? store_thread_run_apart(step) : step();
}

/* Every rank sees a deleted folder, some only as they end, when claims on the host have lapsed. */
static bool speaks_for_fault(int error)
{
    if (error == ENOENT && atomic_load(&store.files))
        return store_identity()->rank == 0;
    return log_say_claim_on_host("fault");
}

static void tell_fault(const char *what, int error, const char *reason)
{
    if (work.told_fault)
        return;
    work.told_fault = true;
    struct event event;
    event_begin(&event, "record-fault");
    event_add_text(&event, "what", what);
    event_add_text(&event, "error", reason);
    log_queue_add(&event, log_now(), LOG_BYTES_MAX);
    if (!speaks_for_fault(error))
        return;
    char text[PATH_MAX + 256];
    snprintf(text, sizeof text, "cannot record in %s: %s; the job goes on", store.directory,
             reason);
    log_say(text);
}

static bool attempt(int (*step)(void), const char *what)
{
    int error = on_storage(step);
    if (error) {
        char buffer[128];
        tell_fault(what, error, strerror_r(error, buffer, sizeof buffer));
    }
    return !error;
}

static int find_directory(void)
{
    int error = store_files_make_directory(store.directory);
    struct statfs status;
    if (error || libc.statfs(store.directory, &status) != 0)
        return error ? error : errno;
    atomic_store(&store.file_system, (long)status.f_type);
    return 0;
}

static int create_files(void)
{
    int error = store_files_create(&work.created, store.directory, &store.launched.identity,
                                   store.launched.start);
    if (!error)
        atomic_store(&store.files, &work.created);
    return error;
}

/* Where the file system cannot map a file, the state is buffered instead. */
static int map_state(void)
{
    struct state *mapping = NULL;
    int error = store_files_map_state(&work.created, &mapping);
    atomic_store(&store.mapping, mapping);
    return error == ENODEV ? 0 : error;
}

static int move_files(void)
{
    int error = store_files_move(&work.moved, &work.created, store.directory, &store.corrected);
    atomic_store(&store.files, error ? NULL : &work.moved);
    work.log_offset = 0;
    return error;
}

static int write_log(void)
{
    size_t length;
    const char *lines = log_queue_read(work.log_offset, &length);
    int error = store_files_append(atomic_load(&store.files), lines, length);
    work.log_offset += error ? 0 : length;
    return error;
}

static bool has_new_lines(void)
{
    size_t length;
    log_queue_read(work.log_offset, &length);
    return length > 0;
}

static int write_state(void)
{
    const struct store_files *files = atomic_load(&store.files);
    store_snapshot_take(&snapshot, atomic_load(&store.state));
    store_files_describe(files, &snapshot);
    snapshot.header.size = atomic_load(&store.size);
    snapshot.header.flags |= STATE_BUFFERED;
    return store_files_write_state(files, &snapshot);
}

static int claim_topic(void)
{
    return store_files_claim(atomic_load(&store.files), work.topic);
}

/* The host's claim comes first, to spare the file system a create from every rank. */
static bool is_first_to_raise(const char *topic)
{
    work.topic = topic;
    return log_say_claim_on_host(topic) &&
           (!atomic_load(&store.files) || on_storage(claim_topic) != EEXIST);
}

static void ensure_files(void)
{
    if (work.has_directory && !work.tried_files) {
        work.tried_files = true;
        attempt(create_files, "log");
    }
}

/* MPI_Init waits for this round, so a buffered rank's files are left to the next. */
static void open_storage(void)
{
    work.has_directory = attempt(find_directory, "directory");
    long type = atomic_load(&store.file_system);
    store.on_fuse = store_mount_is_fuse(type);
    if (store.mode == STORE_BUFFERED || (store.mode == STORE_AUTO && !store_mount_is_local(type)))
        return;
    ensure_files();
    if (atomic_load(&store.files))
        attempt(map_state, "state");
}

void store_work(unsigned tasks)
{
    if (tasks & STORE_TASK_OPEN)
        open_storage();
    if (tasks == STORE_TASK_OPEN)
        return;
    ensure_files();
    if ((tasks & STORE_TASK_MOVE) && atomic_load(&store.files))
        attempt(move_files, "move");
    if (atomic_load(&store.state_lost))
        tell_fault("state", 0, "the state file was truncated or can no longer be written");
    if (atomic_load(&store.files) && has_new_lines())
        attempt(write_log, "log");
    bool buffered = atomic_load(&store.state) && !atomic_load(&store.mapped);
    if ((tasks & STORE_TASK_STATE) && buffered && atomic_load(&store.files))
        attempt(write_state, "state");
    log_say_waiting(is_first_to_raise);
}
