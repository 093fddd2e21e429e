/* Writes an end into the state and the log, for ending.c and ending_signal.c. Async-signal-safe. */
#ifndef MPIWHY_DEATH_ENDING_RECORD_H
#define MPIWHY_DEATH_ENDING_RECORD_H

#include "format/event.h"
#include "format/state_end.h"
#include "runtime/last_words.h"
#include "stack/stack.h"
#include "system/signal_stack.h"

#include <sys/types.h>

struct ending_record {
    struct state_end *end; /* NULL before ending_start */
    pid_t pid;
    _Atomic uint32_t how; /* the state's own copy may turn to zeros */
    bool before_init;
    bool finalized;
    /* Here, because a handler's stack could not hold them. */
    struct event event;
    uint64_t frames[STACK_MAX_FRAMES];
    size_t depth;
    struct spare_stack stack;
};

extern struct ending_record ending;

uint64_t ending_now_ns(void);

/* Guards `ending` and the functions below, and keeps a second faulting thread from ending the
 * process too soon. False before the start, in a forked child and for the thread that holds it. */
bool ending_lock(void);
void ending_unlock(void);

void ending_set(enum state_end_how value, uint32_t flags, int code, uint64_t site);
void ending_set_how(enum state_end_how value);

/* Puts the caller's stack in `ending.frames`. */
void ending_take_stack(void);

/* Logs the reason that the rank gave, if it gave one. Before ending_log, which writes it out. */
void ending_log_words(enum last_words_occasion occasion);

/* Logs `ending.event` with the site, which may be 0, and the frames; then writes all out. */
void ending_log(uint64_t site);

#endif
