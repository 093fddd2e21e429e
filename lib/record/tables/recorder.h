/* Who may write the state, and each thread's ring of calls.
 *
 * A thread changes the tables only between recorder_edit and recorder_rest. While one thread calls
 * MPI, that costs a store each. The second thread turns a mutex on for good.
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

/* All that goes with one record, so that a test can have one for each rank. */
struct recorder {
    struct state *state;
    struct indexes *indexes;
    struct handle_link *free_requests;
    uint64_t request_order, collectives;
    bool open;   /* threads may join */
    bool shared; /* a second thread has */
    bool strict;
};

struct recorder_thread {
    struct state_thread *slot;
    struct state_call *ring;
    struct state_call *current;
    uint32_t mask;
    uint32_t tid;
    bool locked;
    bool knows_shared;

    /* The wrappers' own. */
    struct frame_head *frame;
    struct repeatable_poll {
        uint64_t site; /* 0: none */
        uint64_t progress;
        uint64_t handle;
        uint64_t envelope;
        struct state_site *profile;
    } repeatable;
    unsigned depth;
    void *scratch;
    void (*scratch_destroy)(void *scratch);
    /* The `depth` calls whose callbacks made the current one. Not on the stack, which may be left.
     */
    struct outer_call {
        struct frame_head *frame;
        struct state_call call;
        uint32_t site;
    } outer[FRAME_DEPTH_MAX - 1];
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

/* Whose slot of the state that is, or NULL. It may be freed at any moment: only peek at it. */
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

/* Begins an edit if that needs no lock. If not, the caller must go on to recorder_edit. */
static inline bool recorder_edit_alone(struct recorder_thread *thread)
{
    __atomic_store_n(&thread->slot->phase, STATE_EDITING, __ATOMIC_RELAXED);
    /* Orders that store before this load for the compiler; the second thread's membarrier does
     * so for the processor. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return !__atomic_load_n(&recorder.shared, __ATOMIC_RELAXED);
}

static inline void recorder_edit(struct recorder_thread *thread)
{
    if (RARELY(!recorder_edit_alone(thread)))
        recorder_lock(thread);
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
