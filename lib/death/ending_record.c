#include "death/ending_record.h"

#include "files/ordinary.h"
#include "host/facts.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "runtime/mpi_words.h"
#include "stack/objects.h"
#include "system/signal_stack.h"
#include "system/task.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { LOCK_TRIES = 5000 }; /* a millisecond apart */

struct ending_record ending;
static _Atomic pid_t recorder;

uint64_t ending_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool ending_lock(void)
{
    if (!ending.end || getpid() != ending.pid)
        return false;
    pid_t self = task_self();
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        pid_t holder = 0;
        if (atomic_compare_exchange_strong(&recorder, &holder, self))
            return true;
        if (holder == self)
            return false;
        nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
    }
    return false;
}

void ending_unlock(void)
{
    atomic_store(&recorder, 0);
}

void ending_set_how(enum state_end_how value)
{
    ending.how = value;
    atomic_thread_fence(memory_order_release); /* the details, then `how` */
    ending.end->how = value;
}

void ending_set(enum state_end_how value, uint32_t flags, int code, uint64_t site)
{
    ending.end->tid = task_self();
    /* Before MPI_Init the caller is a copy of the thread, and says itself which one that was. */
    bool is_main = ending.end->tid == ending.pid && !ending.before_init;
    ending.end->flags = flags | (is_main ? STATE_END_MAIN_THREAD : 0) |
                        (ending.before_init ? STATE_END_BEFORE_INIT : 0) |
                        (ending.finalized ? STATE_END_AFTER_FINALIZE : 0);
    ending.end->code = code;
    ending.end->site = site;
    ending.end->ended_ns = ending_now_ns();
    ending_set_how(value);
}

static void take_stack(const void *unused)
{
    (void)unused;
    ending.depth = stack_of_self(ending.frames, STACK_MAX_FRAMES);
}

void ending_take_stack(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    signal_stack_call(&ending.stack, take_stack, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void ending_log_words(enum last_words_occasion occasion)
{
    last_words_gather(occasion);
    last_words_log();
}

static void log_surroundings(void)
{
    if (ending.how == STATE_END_NONE || ending.how == STATE_END_FINALIZED ||
        ending.how == STATE_END_SIGNAL || !mpi_words_call_is_open())
        return;
    facts_log_room();
    facts_log_mappings(ending.how == STATE_END_FAULT ? ending.end->fault.address : 0);
}

void ending_log(uint64_t site)
{
    if (site) {
        objects_note(site);
        event_add_hex(&ending.event, FIELD_site, site);
    }
    event_add_addresses(&ending.event, FIELD_stack, ending.frames, ending.depth);
    log_append(&ending.event);
    log_surroundings();
    if (ending.how != STATE_END_NONE && (ending.how != STATE_END_FINALIZED || ending.end->code))
        ordinary_failing();
    store_finish();
}
