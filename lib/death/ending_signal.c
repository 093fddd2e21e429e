#include "death/ending_signal.h"

#include "death/ending_record.h"
#include "host/memory.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "system/signal_stack.h"
#include "system/task.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define HANDLER_SECONDS_NS UINT64_C(2000000000)

enum {
    /* A runtime that faults by design, for its garbage collector, is then left to it. */
    SURVIVED_FAULTS_MAX = 16,
    SURVIVED_BY_ANY_HANDLER_MAX = 256,
    REQUESTS_LOGGED_MAX = 8,
    /* Open MPI sends SIGKILL to all once one rank has obeyed its SIGTERM. A rank that had no time
     * to record the request would then look like the first to die. */
    SIBLINGS_GRACE_NS = 100000000,
    HELD_SECONDS_MAX = 5,
};

static unsigned requests;
static atomic_uint survived;
static _Atomic sighandler_t surviving_handler; /* of the latest fault that was survived */

static struct {
    _Atomic int signal; /* 0: there is none */
    pid_t tid;
    uint64_t instruction;
    uint64_t at_ns;
    unsigned ticks_unblocked;
    struct sigaction action;
} open_fault;

bool ending_fault_is_open(void)
{
    return open_fault.signal != 0;
}

void ending_fault_forget(void)
{
    int signal = atomic_exchange(&open_fault.signal, 0);

    ending_set_how(ending.finalized ? STATE_END_FINALIZED : STATE_END_NONE);
    last_words_withdraw();
    surviving_handler = open_fault.action.sa_handler;
    if (++survived <= SURVIVED_FAULTS_MAX) {
        event_begin(&ending.event, EVENT_fault_survived);
        event_add_int(&ending.event, FIELD_signal, signal);
        log_append(&ending.event);
    }
}

/* An end inside a fault's handler, such as its call of MPI_Abort, belongs to the fault. */
void ending_fault_forget_if_left_behind(void)
{
    if (!open_fault.signal || open_fault.tid != task_self() || ending.depth == 0)
        return;
    for (size_t i = 0; i < ending.depth; i++) {
        if (ending.frames[i] == open_fault.instruction)
            return;
    }
    ending_fault_forget();
}

static void take_signal_stack(const struct signal_seen *seen)
{
    ending.depth = stack_of_signal(seen->context, ending.frames, STACK_MAX_FRAMES);
}

/* A fault that a handler passes on, or turns into abort(), is still the cause. One that comes to a
 * handler again from the same instruction was survived. */
static void follow_open_fault(const struct signal_seen *seen)
{
    take_signal_stack(seen);
    if (seen->is_handled && seen->info->si_code > 0 && open_fault.tid == task_self() &&
        ending.depth && ending.frames[0] == open_fault.instruction)
        ending_fault_forget();
    else
        ending_fault_forget_if_left_behind();
}

/* The watchdog needs some ticks to see that another thread has left its handler. If that handler
 * has let faults pass before, this thread's fault is the better witness. */
static bool is_open_by_design_elsewhere(void)
{
    return survived && open_fault.tid != task_self() &&
           open_fault.action.sa_handler == surviving_handler;
}

static void record_fault(const void *argument)
{
    const struct signal_seen *seen = argument;
    if (open_fault.signal && is_open_by_design_elsewhere())
        ending_fault_forget();
    else if (open_fault.signal)
        follow_open_fault(seen);
    if (ending.how != STATE_END_NONE && ending.how != STATE_END_FINALIZED) {
        if (last_words_log()) /* the open fault has turned out to be fatal */
            store_finish();
        return;
    }

    struct state_fault fault = {
        .signal = seen->signal,
        .code = seen->info->si_code,
        .address = seen->info->si_code > 0 ? (uintptr_t)seen->info->si_addr : 0,
        .stack_pointer = seen->stack_pointer,
        .stack_top = seen->stack_top,
        .stack_size = seen->stack_size,
    };
    ending.end->fault = fault;
    ending_set(STATE_END_FAULT,
               (seen->is_handled ? STATE_END_HANDLED : 0) |
                   (seen->is_main_thread ? STATE_END_MAIN_THREAD : 0),
               0, 0);

    last_words_gather(seen->signal == SIGABRT ? LAST_WORDS_ABORTING : LAST_WORDS_STRUCK);
    if (!seen->is_handled || seen->signal == SIGABRT)
        last_words_log();
    take_signal_stack(seen);
    event_begin(&ending.event, EVENT_fault);
    event_add_int(&ending.event, FIELD_signal, fault.signal);
    event_add_int(&ending.event, FIELD_code, fault.code);
    event_add_hex(&ending.event, FIELD_address, fault.address);
    ending_log(0);
    if (seen->is_handled) {
        sigaction(seen->signal, NULL, &open_fault.action);
        open_fault.tid = task_self();
        open_fault.instruction = ending.depth ? ending.frames[0] : 0;
        open_fault.at_ns = ending_now_ns();
        open_fault.ticks_unblocked = 0;
        open_fault.signal = seen->signal;
    }
}

static enum state_sender sender_of(const siginfo_t *info)
{
    if (info->si_code > 0 || info->si_code == SI_TIMER)
        return STATE_SENDER_KERNEL;
    if (info->si_pid == ending.pid)
        return STATE_SENDER_SELF;
    return info->si_pid == getppid() ? STATE_SENDER_PARENT : STATE_SENDER_OTHER;
}

static bool dumps_core(int signal)
{
    return signal == SIGQUIT || signal == SIGXCPU || signal == SIGXFSZ;
}

/* A launcher may follow with SIGKILL in milliseconds, so what matters most is written first. */
static void record_request(const void *argument)
{
    const struct signal_seen *seen = argument;
    enum state_sender sender = sender_of(seen->info);
    if (!seen->is_handled && open_fault.signal)
        follow_open_fault(seen);
    ending.end->request = (struct state_request){ seen->signal, sender, ending_now_ns() };
    bool ended_well = ending.how == STATE_END_FINALIZED && ending.end->code == 0;
    if (!seen->is_handled && (ending.how == STATE_END_NONE || ended_well)) {
        ending_set(STATE_END_SIGNAL, 0, 0, 0);
        ending_log_words(LAST_WORDS_ENDED);
    }
    if (seen->is_handled && ++requests > REQUESTS_LOGGED_MAX)
        return;
    memory_count_kills(&ending.end->memory);

    ending.depth = 0;
    if (!seen->is_handled && (sender == STATE_SENDER_SELF || sender == STATE_SENDER_KERNEL))
        take_signal_stack(seen);
    event_begin(&ending.event, EVENT_signal);
    event_add_int(&ending.event, FIELD_signal, seen->signal);
    event_add_int(&ending.event, FIELD_handled, seen->is_handled);
    ending_log(0);
    if (!seen->is_handled && sender == STATE_SENDER_PARENT && !dumps_core(seen->signal))
        nanosleep(&(struct timespec){ .tv_nsec = SIBLINGS_GRACE_NS }, NULL);
}

/* Without us the other threads would have stopped at once, so they must not work on while this one
 * records. Each that gets the signal sends it on to the next, and waits for the end. A core file
 * should show them where they were. */
static void hold_other_threads(int signal)
{
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    if (dumps_core(signal))
        return;
    bool is_first = !atomic_flag_test_and_set(&is_ending);
    kill(getpid(), signal);
    if (!is_first)
        sleep(HELD_SECONDS_MAX);
}

static bool faults_by_design(int signal)
{
    struct sigaction action;
    sigaction(signal, NULL, &action);
    return survived >= (action.sa_handler == surviving_handler ? SURVIVED_FAULTS_MAX
                                                               : SURVIVED_BY_ANY_HANDLER_MAX);
}

enum signal_verdict ending_signal_record(const struct signal_seen *seen)
{
    if (seen->is_fault && seen->is_handled && faults_by_design(seen->signal))
        return seen->signal == SIGBUS ? SIGNAL_PASS_ON : SIGNAL_PASS_ON_AND_LEAVE;
    if (!seen->is_fault && !seen->is_handled)
        hold_other_threads(seen->signal);
    if (!ending_lock())
        return SIGNAL_PASS_ON;
    signal_stack_call(&ending.stack, seen->is_fault ? record_fault : record_request, seen);
    /* Otherwise the lock keeps another thread's exit from changing the status. */
    if (seen->is_handled)
        ending_unlock();
    else
        store_leave();
    return SIGNAL_PASS_ON;
}

/* A handler that prints a backtrace can take seconds, while other threads progress. Only one that
 * was left by longjmp keeps the signal blocked and goes on to progress after that. */
static bool fault_was_survived(int signal, bool progressed, uint64_t now)
{
    bool long_ago = now > open_fault.at_ns + HANDLER_SECONDS_NS;
    if (task_exists(open_fault.tid) && task_blocks_signal(open_fault.tid, signal)) {
        open_fault.ticks_unblocked = 0;
        return long_ago && progressed;
    }
    /* Twice, since the signal is also unblocked on its way from our handler to the next. */
    return ++open_fault.ticks_unblocked >= 2 &&
           (long_ago || !(open_fault.action.sa_flags & SA_NODEFER));
}

void ending_fault_follow(bool progressed, uint64_t now_ns)
{
    if (!open_fault.signal || !ending_lock())
        return;
    int signal = open_fault.signal;
    if (signal && fault_was_survived(signal, progressed, now_ns))
        ending_fault_forget();
    ending_unlock();
}
