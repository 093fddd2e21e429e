#include "watch/ending_record.h"

#include "record/log.h"
#include "record/store.h"
#include "stack/objects.h"
#include "watch/signal_stack.h"
#include "watch/task.h"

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
    ending.end->flags = flags | (ending.end->tid == ending.pid ? STATE_END_MAIN_THREAD : 0) |
                        (ending.finalized ? STATE_END_AFTER_FINALIZE : 0);
    ending.end->code = code;
    ending.end->site = site;
    ending.end->ended_ns = ending_now_ns();
    ending_set_how(value);
}

void ending_take_stack(void)
{
    ending.depth = signal_stack_has_room() ? stack_of_self(ending.frames, STACK_MAX_FRAMES) : 0;
}

void ending_log(uint64_t site)
{
    if (site) {
        objects_note(site);
        event_add_hex(&ending.event, "site", site);
    }
    event_add_addresses(&ending.event, "stack", ending.frames, ending.depth);
    log_append_reserved(&ending.event);
    store_finish();
}
