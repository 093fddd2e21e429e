#include "watch/ending.h"

#include "record/log.h"
#include "record/store.h"
#include "stack/objects.h"
#include "stack/stack.h"
#include "watch/kernel_file.h"
#include "watch/memory.h"
#include "watch/r_session.h"
#include "watch/signal_stack.h"
#include "watch/signals.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HANDLER_SECONDS_NS UINT64_C(2000000000)

enum {
    LOCK_TRIES = 5000, /* a millisecond apart */
    /* A runtime that faults by design, for its garbage collector, is then left to it. */
    SURVIVED_FAULTS_MAX = 16,
    REQUESTS_LOGGED_MAX = 8,
    ERROR_TEXT_MAX = 512, /* leaves room in the line for the stack */
    /* Open MPI sends SIGKILL to all once one rank has obeyed its SIGTERM. A rank that had no time
     * to record the request would then look like the first to die. */
    SIBLINGS_GRACE_NS = 100000000,
    IDLE_TICKS_FIRST_COUNT = 16,
};

static struct state_end *end;
static pid_t rank_pid;

/* The thread that is recording. It guards all that follows, which a handler's stack could not
 * hold, and keeps a second faulting thread from ending the process too soon. */
static _Atomic pid_t recorder;
static struct event event;
static uint64_t frames[STACK_MAX_FRAMES];
static size_t depth;
static _Atomic uint32_t how; /* the state's own copy may turn to zeros */
static bool finalized;
static bool exiting;
static unsigned requests;

/* A fault that went on to a handler, and is not yet known to have been survived. */
static struct {
    _Atomic int signal;
    pid_t tid;
    uint64_t instruction;
    uint64_t at_ns;
    unsigned ticks_unblocked;
} open_fault;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static bool lock(void)
{
    if (!end || getpid() != rank_pid)
        return false;
    pid_t self = thread_id();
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

static void unlock(void)
{
    atomic_store(&recorder, 0);
}

static void set_how(enum state_end_how value)
{
    how = value;
    atomic_thread_fence(memory_order_release); /* the details, then `how` */
    end->how = value;
}

static void set_end(enum state_end_how value, uint32_t flags, int code, uint64_t site)
{
    end->tid = thread_id();
    end->flags = flags | (end->tid == rank_pid ? STATE_END_MAIN_THREAD : 0) |
                 (finalized ? STATE_END_AFTER_FINALIZE : 0);
    end->code = code;
    end->site = site;
    end->ended_ns = now_ns();
    set_how(value);
}

static void log_with_stack(uint64_t site)
{
    if (site) {
        objects_note(site);
        event_add_hex(&event, "site", site);
    }
    event_add_addresses(&event, "stack", frames, depth);
    log_append_reserved(&event);
    store_finish();
}

static void forget_fault(void)
{
    static unsigned survived;
    int signal = atomic_exchange(&open_fault.signal, 0);

    set_how(finalized ? STATE_END_FINALIZED : STATE_END_NONE);
    if (++survived <= SURVIVED_FAULTS_MAX) {
        event_begin(&event, "fault-survived");
        event_add_int(&event, "signal", signal);
        log_append(&event);
        store_write_soon();
    }
    if (survived < SURVIVED_FAULTS_MAX || signal == SIGBUS)
        signals_rearm(signal);
}

/* An end inside a fault's handler, such as its call of MPI_Abort, belongs to the fault. */
static void forget_fault_if_left_behind(void)
{
    if (!open_fault.signal || open_fault.tid != thread_id() || depth == 0)
        return;
    for (size_t i = 0; i < depth; i++) {
        if (frames[i] == open_fault.instruction)
            return;
    }
    forget_fault();
}

static void take_own_stack(void)
{
    depth = signal_stack_has_room() ? stack_of_self(frames, STACK_MAX_FRAMES) : 0;
}

/* Takes the caller's stack, and says whether this is the rank's first cause of death. */
static bool is_first_cause(void)
{
    if (how != STATE_END_NONE && !open_fault.signal)
        return false;
    take_own_stack();
    forget_fault_if_left_behind();
    return how == STATE_END_NONE;
}

static void take_signal_stack(const struct signal_seen *seen)
{
    if (seen->context && signal_stack_has_room())
        depth = stack_of_signal(seen->context, frames, STACK_MAX_FRAMES);
    else
        take_own_stack();
}

static void record_fault(const struct signal_seen *seen)
{
    if (open_fault.signal) {
        take_signal_stack(seen);
        forget_fault_if_left_behind();
    }
    if (how != STATE_END_NONE && how != STATE_END_FINALIZED)
        return;

    struct state_fault fault = { .signal = seen->signal };
    if (seen->info) {
        fault.code = seen->info->si_code;
        fault.address = fault.code > 0 ? (uintptr_t)seen->info->si_addr : 0;
        fault.stack_pointer = stack_pointer_of_signal(seen->context);
    }
    signal_stack_describe(&fault);
    end->fault = fault;
    set_end(STATE_END_FAULT, seen->is_handled ? STATE_END_HANDLED : 0, 0, 0);

    take_signal_stack(seen);
    event_begin(&event, "fault");
    event_add_int(&event, "signal", fault.signal);
    event_add_int(&event, "code", fault.code);
    event_add_hex(&event, "address", fault.address);
    log_with_stack(0);
    if (seen->is_handled) {
        open_fault.tid = thread_id();
        open_fault.instruction = depth ? frames[0] : 0;
        open_fault.at_ns = now_ns();
        open_fault.ticks_unblocked = 0;
        open_fault.signal = seen->signal;
    }
}

static enum state_sender sender_of(const siginfo_t *info)
{
    if (!info)
        return STATE_SENDER_OTHER;
    if (info->si_code > 0 || info->si_code == SI_TIMER)
        return STATE_SENDER_KERNEL;
    if (info->si_pid == rank_pid)
        return STATE_SENDER_SELF;
    return info->si_pid == getppid() ? STATE_SENDER_PARENT : STATE_SENDER_OTHER;
}

/* A launcher may follow with SIGKILL in milliseconds, so what matters most is written first. */
static void record_request(const struct signal_seen *seen)
{
    enum state_sender sender = sender_of(seen->info);
    /* Nothing says that it came from outside, and the program has its own use for it. */
    if (seen->is_handled && !seen->info && seen->signal != SIGTERM)
        return;
    end->request = (struct state_request){ seen->signal, sender, now_ns() };
    if (!seen->is_handled && how == STATE_END_NONE)
        set_end(STATE_END_SIGNAL, 0, 0, 0);
    if (seen->is_handled && ++requests > REQUESTS_LOGGED_MAX)
        return;
    memory_count_kills(&end->memory);

    depth = 0;
    if (!seen->is_handled && (sender == STATE_SENDER_SELF || sender == STATE_SENDER_KERNEL))
        take_signal_stack(seen);
    event_begin(&event, "signal");
    event_add_int(&event, "signal", seen->signal);
    event_add_int(&event, "handled", seen->is_handled);
    log_with_stack(0);
    if (!seen->is_handled && sender == STATE_SENDER_PARENT)
        nanosleep(&(struct timespec){ .tv_nsec = SIBLINGS_GRACE_NS }, NULL);
}

static void record_signal(const struct signal_seen *seen)
{
    if (!lock())
        return;
    if (seen->is_fault)
        record_fault(seen);
    else
        record_request(seen);
    unlock();
}

void ending_abort(int code, uint64_t site)
{
    int saved_errno = errno;
    if (lock()) {
        if (is_first_cause()) {
            set_end(STATE_END_ABORT, 0, code, site);
            event_begin(&event, "abort");
            event_add_int(&event, "code", code);
            log_with_stack(site);
        }
        unlock();
    }
    errno = saved_errno;
}

void ending_mpi_error(int error_class, const char *text, const char *call, uint64_t site)
{
    int saved_errno = errno;
    if (lock()) {
        if (is_first_cause()) {
            set_end(STATE_END_MPI_ERROR, 0, error_class, site);
            event_begin(&event, "fatal-error");
            event_add_int(&event, "class", error_class);
            event_add_text_n(&event, "call", call, ENDING_CALL_MAX);
            event_add_text_n(&event, "text", text, ERROR_TEXT_MAX);
            log_with_stack(site);
        }
        unlock();
    }
    errno = saved_errno;
}

static void log_exit(int status)
{
    event_begin(&event, "exit");
    event_add_int(&event, "status", status);
    log_with_stack(0);
}

void ending_exit(int status)
{
    int saved_errno = errno;
    if (lock()) {
        exiting = true;
        if (is_first_cause()) {
            set_end(STATE_END_EXIT, 0, status, 0);
            memory_count_kills(&end->memory);
            log_exit(status);
        } else if (how == STATE_END_FINALIZED && status != 0 && end->code == 0) {
            /* MPI ends a rank that calls it after MPI_Finalize, and only the stack shows that. */
            take_own_stack();
            set_end(STATE_END_FINALIZED, 0, status, 0);
            log_exit(status);
        } else {
            store_finish();
        }
        unlock();
    }
    errno = saved_errno;
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    ending_exit(status);
}

void ending_finalizing(void)
{
    int saved_errno = errno;
    if (lock()) {
        if (how == STATE_END_EXIT)
            set_how(STATE_END_NONE);
        bool may_ask = !exiting && !open_fault.signal && thread_id() == rank_pid;
        unlock();
        if (may_ask)
            r_session_log_packages();
    }
    errno = saved_errno;
}

void ending_finalized(void)
{
    int saved_errno = errno;
    if (lock()) {
        finalized = true;
        if (open_fault.signal)
            forget_fault();
        set_end(STATE_END_FINALIZED, 0, 0, 0);
        event_begin(&event, "finalized");
        depth = 0;
        log_with_stack(0);
        unlock();
    }
    errno = saved_errno;
}

/* A handler that prints a backtrace can take seconds, while other threads progress. Only one that
 * was left by longjmp keeps the signal blocked and goes on to progress after that. */
static bool fault_was_survived(int signal, bool progressed, uint64_t now)
{
    bool long_ago = now > open_fault.at_ns + HANDLER_SECONDS_NS;
    if (signals_blocked_in(open_fault.tid, signal)) {
        open_fault.ticks_unblocked = 0;
        return long_ago && progressed;
    }
    /* Twice, since the signal is also unblocked on its way from our handler to the next. */
    return ++open_fault.ticks_unblocked >= 2 && (long_ago || !signals_handler_nests(signal));
}

void ending_tick(uint64_t progress)
{
    static uint64_t last_progress;
    static uint64_t idle_ticks;
    if (!end)
        return;
    int saved_errno = errno;
    uint64_t now = now_ns();
    end->alive_ns = now;
    if (memory_tick(&end->memory, now))
        store_write_soon();
    if (open_fault.signal && lock()) {
        int signal = open_fault.signal;
        if (signal && fault_was_survived(signal, progress != last_progress, now))
            forget_fault();
        unlock();
    }
    /* The rank that this one waits for may have been killed for lack of memory. */
    idle_ticks = progress == last_progress ? idle_ticks + 1 : 0;
    if (idle_ticks >= IDLE_TICKS_FIRST_COUNT && (idle_ticks & (idle_ticks - 1)) == 0)
        memory_count_kills(&end->memory);
    last_progress = progress;
    errno = saved_errno;
}

/* Hosts in containers share a kernel, and yet may each have a clock of their own. */
static uint64_t clock_name(void)
{
    char boot[64];
    struct stat namespace;
    uint64_t hash = stat("/proc/self/ns/time", &namespace) == 0 ? namespace.st_ino : 1;
    if (!kernel_file_read("/proc/sys/kernel/random", "boot_id", boot, sizeof boot))
        return 0;
    for (const char *c = boot; *c; c++)
        hash = (hash ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
    return hash;
}

void ending_start(struct state_end *state_end)
{
    int saved_errno = errno;
    if (!end) {
        rank_pid = getpid();
        state_end->clock = clock_name();
        state_end->alive_ns = now_ns();
        memory_start(&state_end->memory, "", state_end->alive_ns);
        end = state_end;
        on_exit(on_process_exit, NULL);
    }
    errno = saved_errno;
}

static struct state_binding current_binding(void)
{
    struct state_binding binding = { 0 };
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return binding;
    binding.count = CPU_COUNT(&allowed);
    while (binding.first + 1 < CPU_SETSIZE && !CPU_ISSET(binding.first, &allowed))
        binding.first++;
    return binding;
}

void ending_arm(void)
{
    int saved_errno = errno;
    if (end) {
        end->ready_ns = end->alive_ns = now_ns();
        end->binding = current_binding();
        signal_stack_provide();
        signals_arm(record_signal);
    }
    errno = saved_errno;
}

void ending_thread_start(void)
{
    int saved_errno = errno;
    /* In MPI_Init it is too early: a runtime may be about to install a stack of its own. */
    if (end && end->ready_ns)
        signal_stack_provide();
    errno = saved_errno;
}
