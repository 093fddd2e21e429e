#include "record/tables/recorder.h"

#include "record/tables/call_cache.h"
#include "record/tables/growth.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "system/keep_errno.h"
#include "system/libc.h"

enum { POLLS_REMEMBERED = 8, SPINS_BEFORE_SLEEP = 1000 };

struct thread_memory {
    struct recorder_thread thread;
    _Alignas(64) struct cached_call cache[CALL_CACHE_SIZE];
};

struct recorder recorder;
_Thread_local struct recorder_thread *recorder_self;

/* The id of the thread that may edit, or 0, with FUTEX_WAITERS if others may be asleep. Unlike a
 * pthread mutex, it tells at every instruction who holds it. */
static uint32_t editor;
static pthread_once_t sharing = PTHREAD_ONCE_INIT;
static pthread_key_t leaving;
static bool can_leave;
static struct thread_memory first;
static struct recorder_thread *holders[STATE_THREADS];
static uint32_t slots_used;
static uint64_t entries_of_ended;

static void editor_futex(int operation, uint32_t value)
{
    KEEP_ERRNO;

    syscall(SYS_futex, &editor, operation, value, NULL, NULL, 0);
}

static bool replace_editor(uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(&editor, &from, to, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static void lock_tables(uint32_t tid)
{
    /* An edit is far shorter than a sleep. */
    for (int i = 0; i < SPINS_BEFORE_SLEEP && __atomic_load_n(&editor, __ATOMIC_RELAXED); i++)
        continue;
    for (uint32_t mark = tid; !replace_editor(0, mark); mark = tid | FUTEX_WAITERS) {
        uint32_t holder = __atomic_load_n(&editor, __ATOMIC_RELAXED);

        if (holder && replace_editor(holder, holder | FUTEX_WAITERS))
            editor_futex(FUTEX_WAIT_PRIVATE, holder | FUTEX_WAITERS);
    }
}

static void unlock_tables(void)
{
    if (__atomic_exchange_n(&editor, 0, __ATOMIC_RELEASE) & FUTEX_WAITERS)
        editor_futex(FUTEX_WAKE_PRIVATE, 1);
}

bool recorder_take_slot(struct recorder_thread *thread, uint32_t index, uint32_t tid)
{
    struct state *state = recorder.state;

    if (!table_grow(state, SECTION_rings, state_ring_start(index + 1)) ||
        !table_grow(state, SECTION_threads, index + 1))
        return false;
    thread->slot = &state->threads[index];
    thread->ring = thread->current = &state->rings[state_ring_start(index)];
    thread->mask = state_ring_length(index) - 1;
    thread->ring[0] = (struct state_call){ 0 };
    thread->slot->entries = 0;
    thread->slot->current = 0;
    thread->number = (uint16_t)index;
    memset(thread->polls, 0, sizeof thread->polls);
    thread->last_poll = &thread->polls[REPEATABLE_POLLS];
    thread->unread.peer = PEER_NONE;
    thread->slot->tid = tid;
    __atomic_store_n(&thread->tid, tid, __ATOMIC_RELAXED);
    return true;
}

static void add_holder(struct thread_memory *memory)
{
    memory->thread.cache = memory->cache;
    memory->thread.cache_shift = 32 - CALL_CACHE_FIRST_BITS;
    __atomic_store_n(&holders[slots_used++], &memory->thread, __ATOMIC_RELEASE);
}

static void thread_leave(void *value)
{
    struct recorder_thread *thread = value;

    recorder_self = NULL;
    recorder_edit(thread);
    thread->slot->tid = 0;
    thread->frame = NULL;
    thread->depth = 0;
    if (thread->number > 0) {
        entries_of_ended += thread->slot->entries;
        __atomic_store_n(&thread->tid, 0, __ATOMIC_RELAXED);
    }
    recorder_rest(thread, STATE_OUTSIDE);
}

static void forget_in_child(void)
{
    recorder_close();
    if (can_leave)
        pthread_setspecific(leaving, NULL);
}

void recorder_start(struct state *state)
{
    static struct indexes indexes;

    recorder.state = state;
    recorder.indexes = &indexes;
    add_holder(&first);
    recorder_take_slot(&first.thread, 0, (uint32_t)syscall(SYS_gettid));
    table_grow(state, SECTION_collectives, STATE_COLLECTIVES);
    recorder_self = &first.thread;
    can_leave = pthread_key_create(&leaving, thread_leave) == 0;
    if (can_leave)
        pthread_setspecific(leaving, &first.thread);
    pthread_atfork(NULL, NULL, forget_in_child);
}

void recorder_open(void)
{
    __atomic_store_n(&recorder.open, true, __ATOMIC_RELEASE);
}

void recorder_close(void)
{
    __atomic_store_n(&recorder.open, false, __ATOMIC_RELEASE);
    recorder_self = NULL;
}

/* Stands in for the fence that the first thread leaves out of recorder_edit. */
static void fence_all_threads(void)
{
    const struct timespec longer_than_any_store_is_buffered = { .tv_nsec = 10000000 };

    if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0)
        nanosleep(&longer_than_any_store_is_buffered, NULL);
}

static void start_sharing(void)
{
    __atomic_store_n(&recorder.shared, true, __ATOMIC_SEQ_CST);
    fence_all_threads();
    call_cache_forget_all();
    /* The first thread may be in the middle of an edit that it began without the mutex. */
    while (__atomic_load_n(&first.thread.slot->phase, __ATOMIC_ACQUIRE) == STATE_EDITING &&
           !__atomic_load_n(&first.thread.knows_shared, __ATOMIC_ACQUIRE))
        sched_yield();
}

/* Mapped, so that only the pages that it uses cost memory. */
static bool make_holder(void)
{
    void *memory = libc.mmap(NULL, sizeof(struct thread_memory), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return false;
    add_holder(memory);
    return true;
}

static struct recorder_thread *find_slot(void)
{
    uint32_t tid = (uint32_t)syscall(SYS_gettid), index = 1;
    struct recorder_thread *thread = NULL;

    pthread_once(&sharing, start_sharing);
    lock_tables(tid);
    while (index < slots_used && holders[index]->tid)
        index++;
    if (table_make_room(recorder.state, SECTION_threads, index + 1) &&
        (index < slots_used || make_holder()) &&
        pthread_setspecific(leaving, holders[index]) == 0) {
        if (recorder_take_slot(holders[index], index, tid))
            thread = holders[index];
        else
            pthread_setspecific(leaving, NULL);
    }
    unlock_tables();
    return thread;
}

struct recorder_thread *recorder_join(void)
{
    if (!__atomic_load_n(&recorder.open, __ATOMIC_ACQUIRE))
        return NULL;

    KEEP_ERRNO;
    sigset_t all, before;

    /* No handler may jump out of this, since nothing would know to let the others go on. */
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* from a truncated state, which is repaired */
    pthread_sigmask(SIG_BLOCK, &all, &before);

    recorder_self = can_leave ? find_slot() : NULL;
    if (!recorder_self) {
        recorder_gap(STATE_GAP_THREADS | STATE_GAP_TALLIES);
        /* Its calls are not recorded, but the rank has not stalled. */
        __atomic_fetch_add(&recorder.state->summary.spilled_progress, 2, __ATOMIC_RELAXED);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return recorder_self;
}

const struct recorder_thread *recorder_holder(uint32_t index)
{
    const struct recorder_thread *thread = __atomic_load_n(&holders[index], __ATOMIC_ACQUIRE);

    return thread && __atomic_load_n(&thread->tid, __ATOMIC_RELAXED) ? thread : NULL;
}

uint64_t recorder_entries(void)
{
    uint64_t entries = entries_of_ended + recorder.state->summary.spilled_progress;

    for (uint32_t index = 0; index < slots_used; index++)
        entries += holders[index]->tid ? holders[index]->slot->entries : 0;
    return entries;
}

void recorder_gap(enum state_gap gap)
{
    __atomic_fetch_or(&recorder.state->summary.gaps, gap, __ATOMIC_RELAXED);
}

void recorder_lock(struct recorder_thread *thread)
{
    __atomic_store_n(&thread->knows_shared, true, __ATOMIC_RELEASE);
    lock_tables(thread->tid);
    thread->locked = true;
}

void recorder_unlock(struct recorder_thread *thread)
{
    thread->locked = false;
    unlock_tables();
}

void recorder_unlock_if_held(struct recorder_thread *thread)
{
    thread->locked = false;
    if ((__atomic_load_n(&editor, __ATOMIC_RELAXED) & FUTEX_TID_MASK) == thread->tid)
        unlock_tables();
    else if (thread->knows_shared)
        editor_futex(FUTEX_WAKE_PRIVATE, 1); /* it may have owed a waiter that */
}

struct state_call *recorder_poll(struct recorder_thread *thread, uint64_t site, uint16_t call,
                                 uint64_t team, int32_t peer, int32_t tag)
{
    for (uint64_t back = 1; back <= POLLS_REMEMBERED && back <= thread->slot->entries; back++) {
        uint32_t index = (uint32_t)(thread->slot->entries - back) & thread->mask;
        struct state_call *entry = &thread->ring[index];

        if (!(entry->flags & STATE_CALL_FRUITLESS))
            break;
        if (recorder_same_poll(entry, site, call, team, peer, tag)) {
            thread->slot->current = index;
            return thread->current = entry;
        }
    }
    struct state_call *entry = recorder_push(thread);

    *entry = (struct state_call){ .site = site,
                                  .team = team,
                                  .call = call,
                                  .flags = STATE_CALL_FRUITLESS,
                                  .peer = peer,
                                  .tag = tag };
    return entry;
}

struct state_call *recorder_poll_succeeded(struct recorder_thread *thread)
{
    struct state_call *entry = thread->current;

    if (entry->wait.repeats > 0) {
        const struct state_call *fruitless = entry;

        entry = recorder_push(thread);
        *entry = *fruitless;
        entry->wait.repeats = 0;
    }
    entry->flags &= (uint16_t)~STATE_CALL_FRUITLESS;
    return entry;
}
