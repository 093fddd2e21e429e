#include "record/store.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/state.h"
#include "format/textbuf.h"
#include "record/log.h"
#include "record/log_repeats.h"
#include "record/log_say.h"
#include "record/store_mount.h"
#include "record/store_shared.h"
#include "record/store_thread.h"

static struct state memory_state;
static _Atomic pid_t owner;
static atomic_bool finished;

/* The program may change directory later. */
static void set_directory(const char *directory)
{
    char current[PATH_MAX];
    struct textbuf path = textbuf_on(store.directory, sizeof store.directory);
    if (directory[0] != '/' && getcwd(current, sizeof current)) {
        textbuf_add(&path, current);
        textbuf_add(&path, current[1] ? "/" : "");
    }
    textbuf_add(&path, directory);
}

/* Without the thread the ranks cannot agree on who speaks. */
static void say_from_rank_0(const char *before, const char *after)
{
    char buffer[PATH_MAX];
    struct textbuf text = textbuf_on(buffer, sizeof buffer);
    textbuf_add(&text, before);
    textbuf_add(&text, store.directory);
    textbuf_add(&text, after);
    if (store_identity()->rank == 0)
        log_say(buffer);
}

static void say_silence(void)
{
    say_from_rank_0("",
                    " does not answer; the job goes on, and its records may be late or missing");
}

static bool detach_state(void)
{
    return mmap(atomic_load(&store.state), sizeof(struct state), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void detach_in_child(void)
{
    int saved = errno;
    if (atomic_exchange(&store.mapped, false))
        detach_state();
    errno = saved;
}

/* A process can end by its last thread leaving, and that must be one of the program's. */
static void opener_left(void *unused)
{
    (void)unused;
    if (atomic_load(&finished) || syscall(SYS_gettid) == getpid())
        store_thread_retire();
}

static void watch_process(void)
{
    static pthread_key_t opener;
    if (pthread_key_create(&opener, opener_left) == 0)
        pthread_setspecific(opener, &opener);
    pthread_atfork(NULL, NULL, detach_in_child);
}

/* A mapping that comes too late is left unused, and the state is buffered. */
static struct state *choose_state(void)
{
    if (store_thread_start(store_work, say_silence) != 0)
        say_from_rank_0("cannot record in ", ": no thread can be started; the job goes on");
    struct state *mapping = store_thread_wait(STORE_TASK_OPEN) ? atomic_load(&store.mapping) : NULL;
    if (mapping) {
        atomic_store(&store.mapped, true);
        return mapping;
    }
    store_files_describe(&store.launched, &memory_state);
    memory_state.header.flags |= STATE_BUFFERED;
    return &memory_state;
}

struct state *store_open(const char *directory, enum store_mode mode)
{
    if (atomic_load(&owner))
        return atomic_load(&store.state);
    int saved = errno;
    struct event_time now = log_now();
    store.launched.start = (struct event_time){ .wall_ms = now.wall_ms - now.elapsed_ms };
    identity_find(&store.launched.identity);
    log_say_start();
    set_directory(directory);
    store.mode = mode;
    store.on_fuse = store_mount_is_listed_as_fuse("/proc/self/mounts", store.directory);
    atomic_store(&store.size, store.launched.identity.size);
    atomic_store(&owner, getpid());

    atomic_store(&store.state, choose_state());
    watch_process();
    store_thread_ask(STORE_TASK_STATE);
    errno = saved;
    return atomic_load(&store.state);
}

void store_joined(int rank, int size)
{
    static bool joined;
    struct state *state = atomic_load(&store.state);
    if (!state || store_is_forked() || joined)
        return;
    joined = true;
    int saved = errno;
    store.corrected = store.launched.identity;
    bool moves = identity_correct(&store.corrected, rank, size);
    atomic_store(&store.size, store.corrected.size);
    unsigned tasks = STORE_TASK_STATE | (moves ? STORE_TASK_MOVE : 0);
    if (store_is_buffered()) {
        store_thread_ask(tasks);
    } else {
        if (moves && store_thread_wait(tasks) && atomic_load(&store.files))
            store_files_describe(atomic_load(&store.files), state);
        state->header.size = store.corrected.size;
    }
    errno = saved;
}

void store_write_soon(void)
{
    if (store_is_buffered())
        store_thread_ask(STORE_TASK_STATE);
}

void store_finish(void)
{
    if (!atomic_load(&store.state) || store_is_forked())
        return;
    atomic_store(&finished, true);
    log_repeats_queue_totals();
    store_thread_wait(STORE_TASK_STATE);
}

bool store_recover(const void *address)
{
    uintptr_t start = (uintptr_t)atomic_load(&store.state);
    if (!atomic_load(&store.mapped) || (uintptr_t)address - start >= sizeof(struct state))
        return false;
    int saved = errno;
    bool repaired = detach_state();
    atomic_store(&store.state_lost, true);
    store_thread_ask(STORE_TASK_ROUND);
    errno = saved;
    return repaired;
}

bool store_is_buffered(void)
{
    return !atomic_load(&store.mapped);
}

bool store_is_forked(void)
{
    pid_t pid = atomic_load(&owner);
    return pid != 0 && pid != getpid();
}

const struct identity *store_identity(void)
{
    const struct store_files *files = atomic_load(&store.files);
    return files ? &files->identity : &store.launched.identity;
}

const char *store_directory(void)
{
    return store.directory;
}

const char *store_folder(void)
{
    const struct store_files *files = atomic_load(&store.files);
    return files ? files->folder : NULL;
}

long store_file_system(void)
{
    return atomic_load(&store.file_system);
}
