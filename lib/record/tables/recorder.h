/* Who may write the state, and each thread's ring of calls.
 *
 * A thread changes the tables only between recorder_edit and recorder_rest. While one thread calls
 * MPI, that costs a store each. The second thread turns a lock on for good. Sends, receives, waits
 * and polls that bring nothing new do without it: they begin with recorder_edit_own, and change
 * only the thread's own entries (record/tables/owners.h) and the requests that MPI has given it.
 *
 * The state can turn to zeros at any moment (record/store/store.h), so every list and pointer that
 * the recorder follows is kept in private memory.
 */
#ifndef MPIWHY_RECORD_TABLES_RECORDER_H
#define MPIWHY_RECORD_TABLES_RECORDER_H

#include <stdbool.h>

#include "record/tables/indexes.h"

/* Calls from callbacks within callbacks, deeper than this, are not recorded. */
enum { FRAME_DEPTH_MAX = 3 };

/* Polls that a thread can make in turn by the short way. */
enum { REPEATABLE_POLLS = 4 };

/* Arrays of requests that a thread can poll in turn. A call from a callback must leave the list of
 * the call around it alone, so it has its own. */
enum { POLLED_LISTS = 4, THREAD_LISTS = POLLED_LISTS + FRAME_DEPTH_MAX - 1 };

/* All that goes with one record, so that a test can have one for each rank. */
struct recorder {
    struct state *state;
    struct indexes *indexes;
    uint64_t bindings;      /* of a request to a handle */
    uint32_t generation;    /* of record/tables/call_cache.h */
    uint32_t sets;          /* that threads have taken */
    uint64_t request_order; /* until there are threads */
    bool open;              /* threads may join */
    bool shared;            /* a second thread has */
    bool strict;
    char apart[64]; /* every thread keeps reading what is above */
    uint64_t collectives;
};

/* See record/tables/lists.h. */
struct wait_list {
    void *handles;
    struct state_list *entry; /* NULL if `handles` is not in the record */
    uint32_t set;
    int count, capacity;

    /* The wrappers' own. */
    int status_capacity;
    void *statuses; /* in place of MPI_STATUSES_IGNORE */
    const void *polled_array;
    uint64_t polled_site;
};

/* One for each slot of the state. It is never freed: the slot's next thread takes it over. */
struct recorder_thread {
    struct state_thread *slot;
    struct state_call *ring;
    struct state_call *current;
    struct cached_call *cache;
    uint32_t mask;
    uint32_t cache_shift; /* takes a hash of 32 bits to the part of the cache that is in use */
    uint16_t number;      /* of the slot */
    bool locked;
    bool knows_shared;
    uint32_t last_set;
    uint64_t request_order;

    /* The wrappers' own. */
    struct frame_head *frame;
    struct repeatable_poll
        *last_poll; /* the one that is the current call; or the last, which is unused */
    struct repeatable_poll {
        uint64_t site;
        uint64_t moment;  /* see wrap/quick_wait.h */
        uint64_t entries; /* of the ring, at that moment */
        uint64_t handle;
        union {
            uint64_t envelope;
            struct request *request;
        };
        struct state_call *call;
        struct state_site *profile;
        uint32_t site_entry;
        uint16_t id;
    } polls[REPEATABLE_POLLS + 1];
    unsigned polls_replaced;
    unsigned calls_evicted; /* from the cache, since it last grew */
    unsigned depth;
    unsigned lists_replaced;
    /* The `depth` calls whose callbacks made the current one. Not on the stack, which may be left.
     */
    struct outer_call {
        struct frame_head *frame;
        struct state_call call;
        uint32_t site;
    } outer[FRAME_DEPTH_MAX - 1];

    struct wait_list lists[THREAD_LISTS];
    uint32_t tid;             /* 0 while the slot is vacant */
    struct state_peer unread; /* takes the messages that are not tallied */
};

extern HIDDEN struct recorder recorder;
/* NULL until the thread has joined. */
extern HIDDEN _Thread_local struct recorder_thread *recorder_self
    __attribute__((tls_model("initial-exec")));

/* The calling thread becomes thread 0. No other can join before recorder_open. */
void recorder_start(struct state *state);
void recorder_open(void);
/* The calling thread leaves, and no other joins. */
void recorder_close(void);

/* Gives the thread that slot of the state, and its ring. False past the budget. */
bool recorder_take_slot(struct recorder_thread *thread, uint32_t index, uint32_t tid);

/* Sets and returns recorder_self; NULL if the recorder is closed or memory is short. */
struct recorder_thread *recorder_join(void);

/* Whose slot of the state that is, or NULL. */
const struct recorder_thread *recorder_holder(uint32_t index);

/* How many calls all threads have put in their rings. While editing. */
uint64_t recorder_entries(void);

/* Sets an overflow mark. From any thread at any time. */
void recorder_gap(enum state_gap gap);

void recorder_lock(struct recorder_thread *thread);
void recorder_unlock(struct recorder_thread *thread);
/* For a thread that was interrupted anywhere, even in those two, and will not go on from there.
 * Async-signal-safe. */
void recorder_unlock_if_held(struct recorder_thread *thread);

static inline void recorder_set_phase(struct recorder_thread *thread, enum state_phase phase)
{
    /* Release: whoever sees the new phase sees the edits. */
    __atomic_store_n(&thread->slot->phase, phase, __ATOMIC_RELEASE);
}

static inline void recorder_edit_own(struct recorder_thread *thread)
{
    __atomic_store_n(&thread->slot->phase, STATE_EDITING, __ATOMIC_RELAXED);
    /* Orders that store before a load of `shared` for the compiler; the second thread's membarrier
     * does so for the processor. */
    keep_order();
}

/* If it is false, no other thread begins before the caller's edit has ended. */
static inline bool recorder_is_shared(void)
{
    return RARELY(__atomic_load_n(&recorder.shared, __ATOMIC_RELAXED));
}

/* Lets an edit of what is the thread's own go on to any table. */
static inline void recorder_widen_edit(struct recorder_thread *thread)
{
    if (recorder_is_shared() && !thread->locked)
        recorder_lock(thread);
}

static inline void recorder_edit(struct recorder_thread *thread)
{
    recorder_edit_own(thread);
    recorder_widen_edit(thread);
}

static inline void recorder_rest(struct recorder_thread *thread, enum state_phase phase)
{
    recorder_set_phase(thread, phase);
    if (RARELY(thread->locked))
        recorder_unlock(thread);
}

static inline uint32_t recorder_tick(void)
{
    return __atomic_load_n(&recorder.state->watch.tick, __ATOMIC_RELAXED);
}

static inline void recorder_progress(struct recorder_thread *thread)
{
    struct state_thread *slot = thread->slot;

    __atomic_store_n(&slot->progress, slot->progress + 1, __ATOMIC_RELAXED);
}

/* A number for a Wait or Test to mark its requests with. Never 0. */
static inline uint32_t recorder_new_set(struct recorder_thread *thread)
{
    enum { TAKEN_AT_ONCE = 4096 };

    if (RARELY(++thread->last_set % TAKEN_AT_ONCE <= 1))
        thread->last_set = __atomic_fetch_add(&recorder.sets, TAKEN_AT_ONCE, __ATOMIC_RELAXED) + 1;
    return thread->last_set;
}

/* Takes the ring's next entry as the current call, for the caller to fill. */
static inline struct state_call *recorder_push(struct recorder_thread *thread)
{
    struct state_thread *slot = thread->slot;
    uint32_t index = (uint32_t)slot->entries++ & thread->mask;

    slot->current = index;
    return thread->current = &thread->ring[index];
}

static inline bool recorder_same_poll(const struct state_call *entry, uint64_t site, uint16_t call,
                                      uint64_t team, int32_t peer, int32_t tag)
{
    return (entry->flags & STATE_CALL_FRUITLESS) && entry->site == site && entry->call == call &&
           entry->team == team && entry->peer == peer && entry->tag == tag;
}

/* Makes current the entry of an equal poll that was fruitless since the last progress, or else a
 * new one, so that a loop of polls does not empty the ring. */
struct state_call *recorder_poll(struct recorder_thread *thread, uint64_t site, uint16_t call,
                                 uint64_t team, int32_t peer, int32_t tag);

/* The current poll has found something. */
struct state_call *recorder_poll_succeeded(struct recorder_thread *thread);

#endif
