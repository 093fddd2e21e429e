#include "record/store/store.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>

#include "format/fnv.h"
#include "format/fs_type.h"
#include "format/process.h"
#include "format/textbuf.h"
#include "record/store/join.h"
#include "record/store/say.h"
#include "record/tables/log.h"
#include "system/futex.h"
#include "system/keep_errno.h"
#include "system/libc.h"
#include "system/mounts.h"

enum {
    SILENCE_MS = 2000, /* of a keeper that is stuck; a busy one shows life between its steps */
    FINISH_MS = 10000,
    SLICE_MS = 100,
    HELD_MS = 4000, /* the rank's other threads wait 5 s for its end */
    HELD_SLICE_MS = 5,
    REPLACEMENTS_MAX = 8,
};

static struct {
    pid_t process;
    struct identity identity;
    char directory[PATH_MAX], keeper[PATH_MAX];
    const struct options *options;
    struct join join;
    struct link *link; /* NULL without a keeper */
    struct state *state;
    atomic_bool is_mapped, has_said_silence;
    int64_t joined_ms;
    unsigned replacements;
} store;

/* Untouched, it costs no memory. */
static struct state unkept;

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

__attribute__((constructor)) static void find_keeper(void)
{
    struct textbuf path = textbuf_on(store.keeper, sizeof store.keeper);
    Dl_info library;
    const char *slash = dladdr(&store, &library) ? strrchr(library.dli_fname, '/') : NULL;

    if (slash)
        textbuf_add_n(&path, library.dli_fname, (size_t)(slash + 1 - library.dli_fname));
    textbuf_add(&path, "mpiwhy-keeper");
}

/* Without a keeper the ranks cannot agree on who speaks. */
static void say_from_rank_0(const char *before, const char *path, const char *after)
{
    char buffer[LINK_TEXT];
    struct textbuf text = textbuf_on(buffer, sizeof buffer);

    textbuf_add(&text, before);
    textbuf_add(&text, path);
    textbuf_add(&text, after);
    if (store.identity.rank == 0)
        say_line(buffer);
}

static void say_keeper_does_not_start(void)
{
    say_from_rank_0("cannot record: ", store.join.program, " does not start; the job goes on");
}

/* Goes by the table of mounts, which cannot hang. The keeper sees through links, and decides. */
static bool is_listed_as_remote(const char *path)
{
    struct mount mount;

    return mount_find(path, &mount) && fs_type_name_is_network(mount.type);
}

static void describe_rank(struct state_header *header)
{
    const struct identity *identity = &store.identity;

    header->rank = identity->rank;
    header->size = identity->size;
    if (header->world != identity->world)
        strncpy(header->job, identity->job, sizeof header->job);
    __atomic_store_n(&header->world, identity->world, __ATOMIC_RELEASE);
}

static void describe(struct state *state)
{
    const struct identity *identity = &store.identity;
    struct state_header *header = &state->header;
    struct event_time now = log_now();

    describe_rank(header);
    header->flags = identity->spawned ? STATE_SPAWNED : 0;
    header->pid = identity->pid;
    header->parent_world = identity->parent_world;
    header->parent_comm = identity->parent_comm;
    header->started_ms = now.wall_ms - now.elapsed_ms;
    strncpy(header->host, identity->host, sizeof header->host);
    strncpy(header->launcher, identity->launcher, sizeof header->launcher - 1);
    state_describe(state);
}

/* Ranks in containers of their own cannot reach each other's memory or processes. */
static uint64_t keeper_key(void)
{
    static const char *const namespaces[] = { "/proc/self/ns/ipc", "/proc/self/ns/pid" };
    uint64_t shared[] = { store.identity.world, geteuid(), sizeof(struct link_segment), 0, 0 };

    for (size_t i = 0; i < 2; i++) {
        struct stat status;
        shared[3 + i] = stat(namespaces[i], &status) == 0 ? status.st_ino : 0;
    }
    uint64_t key = fnv_add(FNV_START, shared, sizeof shared);
    key = fnv_add(key, store.identity.host, strlen(store.identity.host));
    return fnv_add(key, store.directory, strlen(store.directory));
}

/* Linux lets the keeper attach a segment that is already marked for removal. */
static struct link_segment *make_segment(void)
{
    store.join.segment =
        shmget(IPC_PRIVATE, sizeof(struct link_segment), IPC_CREAT | SHM_NORESERVE | 0600);
    if (store.join.segment < 0)
        return NULL;
    /* UCX patches shmat, with a table that it frees before a failed exit is recorded.
     * NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct link_segment *segment = (void *)syscall(SYS_shmat, store.join.segment, NULL, 0);

    shmctl(store.join.segment, IPC_RMID, NULL);
    if ((intptr_t)segment == -1)
        return NULL;
    madvise(segment, sizeof *segment, MADV_DONTDUMP);
    return segment;
}

static struct state *map_record(void)
{
    if (store.join.file < 0)
        return NULL;
    void *record = libc.mmap(NULL, STATE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, store.join.file,
                             store.join.offset);

    libc.close(store.join.file);
    if (record == MAP_FAILED)
        return NULL;
    /* Reading ahead would fill the cache with the holes between the tables. */
    madvise(record, STATE_BYTES, MADV_RANDOM);
    return record;
}

static void pass_on_options(struct link *link)
{
    const struct options *options = store.options;

    link->settings.report = REPORT_NEVER;
    if (!options)
        return;
    link->settings = (struct link_settings){ options->report, options->kill, options->timeout_ms };
    memcpy(link->support_group, options->support_group,
           strnlen(options->support_group, sizeof link->support_group - 1));
    memcpy(link->config, options->config, strnlen(options->config, sizeof options->config));
}

static struct state *join(enum link_storage storage)
{
    struct link_segment *segment = make_segment();

    if (!segment) {
        say_from_rank_0("cannot record in ", store.directory,
                        ": System V shared memory is not available; the job goes on");
        return &unkept;
    }
    describe(&segment->state);
    memcpy(segment->link.directory, store.directory, strlen(store.directory));
    pass_on_options(&segment->link);
    segment->link.storage = storage;
    segment->link.job_is_given = store.identity.job_given;
    segment->link.stays_in_memory = storage == LINK_COPY;
    store.join.key = keeper_key();
    store.join.patience_ms = storage == LINK_COPY ? 0 : SILENCE_MS;
    if (join_keeper(&store.join) != 0) {
        say_keeper_does_not_start();
        return &segment->state;
    }
    store.link = &segment->link;
    store.joined_ms = monotonic_ms();

    struct state *record = map_record();
    store.is_mapped = record != NULL;
    segment->link.stays_in_memory = !record;
    return record ? record : &segment->state;
}

static bool detach_record(void)
{
    return store.state == &unkept ||
           mmap(store.state, sizeof *store.state, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static void detach_in_child(void)
{
    KEEP_ERRNO;

    detach_record();
}

void store_configure(const struct options *options)
{
    store.options = options;
}

static void log_wish_for_silence(void)
{
    struct event event;

    if (store.options && store.options->report == REPORT_NEVER) {
        event_begin(&event, EVENT_no_report);
        log_append(&event);
    }
}

struct state *store_open(const char *directory, enum link_storage storage, const char *keeper)
{
    KEEP_ERRNO;

    identity_find(&store.identity);
    set_directory(directory);
    if (storage == LINK_MAP_IF_LOCAL && is_listed_as_remote(store.directory))
        storage = LINK_COPY;
    store.join.program = keeper ? keeper : store.keeper;
    store.state = join(storage);
    store.process = getpid();
    say_start(store.link);
    log_start(store.state);
    log_wish_for_silence();
    pthread_atfork(NULL, NULL, detach_in_child);
    return store.state;
}

static bool has_keeper(void)
{
    return store.link && store.process == getpid();
}

void store_joined(int rank, int size)
{
    if (!has_keeper())
        return;
    uint64_t world = store.identity.world;

    identity_correct(&store.identity, rank, size);
    describe_rank(&store.state->header);
    if (world == store.identity.world && atomic_load(&store.link->has_folder))
        memcpy(store.identity.job, store.link->job, sizeof store.identity.job - 1);
}

static int64_t keeper_silence_ms(void)
{
    if (store.link->is_refused && !store.link->keeper)
        return INT64_MAX;
    int64_t alive_ms = atomic_load(&store.link->alive_ms);

    return monotonic_ms() - (alive_ms > store.joined_ms ? alive_ms : store.joined_ms);
}

/* One that is stuck in storage stays, as its successor would be stuck there too. A mapped record
 * needs no keeper to be safe. */
static bool replace_lost_keeper(void)
{
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    pid_t keeper = atomic_load(&store.link->keeper);
    bool is_lost = keeper ? process_state(keeper) != PROCESS_RUNS : store.link->is_refused;

    if (!is_lost || store.is_mapped || atomic_flag_test_and_set(&is_busy))
        return false;
    bool may_replace = store.replacements++ < REPLACEMENTS_MAX;
    if (may_replace) {
        atomic_store(&store.link->keeper, 0);
        atomic_store(&store.link->is_refused, false);
        store.join.name++;
        store.join.patience_ms = 0;
        store.joined_ms = monotonic_ms();
        may_replace = join_keeper(&store.join) == 0;
    }
    atomic_flag_clear(&is_busy);
    return may_replace;
}

void store_tick(void)
{
    KEEP_ERRNO;

    if (has_keeper() && keeper_silence_ms() > SILENCE_MS)
        replace_lost_keeper();
    say_waiting();
}

/* Time is spent in slices, so that a long suspension of the whole job counts as one. */
static bool await_keeper(void)
{
    struct link *link = store.link;
    unsigned asked = atomic_fetch_add(&link->asked, 1) + 1;
    pid_t keeper = atomic_load(&link->keeper);

    if (keeper && keeper_silence_ms() < SILENCE_MS)
        kill(keeper, LINK_WAKE_SIGNAL);
    for (int slice = 0; slice < FINISH_MS / SLICE_MS; slice++) {
        unsigned served = atomic_load(&link->served);

        if ((int)(served - asked) >= 0)
            return true;
        if (slice > 1 && keeper_silence_ms() > SILENCE_MS && !replace_lost_keeper())
            break;
        syscall(SYS_futex, &link->served, FUTEX_WAIT, served,
                &(struct timespec){ .tv_nsec = SLICE_MS * 1000000L }, NULL, 0);
    }
    return false;
}

static void await_verdict(void)
{
    int64_t deadline = monotonic_ms() + HELD_MS;

    while (atomic_load(&store.link->is_held) && monotonic_ms() < deadline &&
           keeper_silence_ms() < SILENCE_MS) {
        say_waiting();
        syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = HELD_SLICE_MS * 1000000L }, NULL);
    }
}

void store_finish(void)
{
    if (!has_keeper())
        return;
    KEEP_ERRNO;

    log_totals();
    if (!await_keeper() && !atomic_exchange(&store.has_said_silence, true)) {
        if (atomic_load(&store.link->alive_ms) || join_keeper_listens(&store.join))
            say_from_rank_0(
                "", store.directory,
                " does not answer; the job goes on, and its records may be late or missing");
        else
            say_keeper_does_not_start();
    }
    await_verdict();
    say_waiting();
}

void store_leave(void)
{
    if (has_keeper() && !(store.state->end.flags & STATE_END_LEAVING)) {
        store.state->end.flags |= STATE_END_LEAVING;
        store_finish();
    }
}

void store_note_lost_data(void)
{
    if (has_keeper())
        atomic_store(&store.link->has_lost_data, true);
}

void store_note_kill_counter(const char *path)
{
    if (has_keeper())
        memcpy(store.link->kill_counter, path, strnlen(path, sizeof store.link->kill_counter - 1));
}

bool store_must_end(void)
{
    return has_keeper() && atomic_load(&store.link->must_end);
}

bool store_recover(const void *address)
{
    if (!store.is_mapped || (uintptr_t)address - (uintptr_t)store.state >= sizeof *store.state)
        return false;
    KEEP_ERRNO;
    bool is_repaired = detach_record();

    atomic_store(&store.link->has_lost_record, true);
    return is_repaired;
}

bool store_is_mapped(void)
{
    return store.is_mapped;
}

const struct identity *store_identity(void)
{
    return &store.identity;
}

const char *store_directory(void)
{
    return store.directory;
}

long store_file_system(void)
{
    return store.link ? atomic_load(&store.link->file_system) : 0;
}
