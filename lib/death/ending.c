#include "death/ending.h"

#include "death/ending_python.h"
#include "death/ending_record.h"
#include "death/ending_signal.h"
#include "files/ordinary.h"
#include "format/fnv.h"
#include "host/memory.h"
#include "host/usage.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "runtime/cxx_exception.h"
#include "runtime/r_session.h"
#include "system/kernel_file.h"
#include "system/signals.h"
#include "system/task.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ERROR_TEXT_MAX = 512,        /* leaves room in the line for the stack */
    STATUS_OF_A_HUNG_RANK = 124, /* as from `mpiwhy run` and timeout(1) */
    IDLE_TICKS_FIRST_COUNT = 16,
    IDLE_TICKS_FOR_WORDS = 1000 / STATE_TICK_MS,
};

static bool exiting;
static int exit_status; /* an exit handler may call MPI_Finalize after it is known */

/* Takes the caller's stack, and says whether this is the rank's first cause of death. */
static bool is_first_cause(void)
{
    if (ending.how != STATE_END_NONE && !ending_fault_is_open())
        return false;
    ending_take_stack();
    ending_fault_forget_if_left_behind();
    if (last_words_log()) /* those of the open fault */
        store_finish();
    return ending.how == STATE_END_NONE;
}

void ending_abort(int code, uint64_t site)
{
    int saved_errno = errno;
    last_words_note_python();
    if (ending_lock()) {
        if (is_first_cause()) {
            ending_set(STATE_END_ABORT, 0, code, site);
            ending_log_words(LAST_WORDS_GIVING_UP);
            event_begin(&ending.event, EVENT_abort);
            event_add_int(&ending.event, FIELD_code, code);
            ending_log(site);
        }
        store_leave();
        ending_unlock();
    }
    errno = saved_errno;
}

void ending_mpi_error(int error_class, const char *text, const char *call, uint64_t site)
{
    int saved_errno = errno;
    if (ending_lock()) {
        if (is_first_cause()) {
            ending_set(STATE_END_MPI_ERROR, 0, error_class, site);
            ending_log_words(LAST_WORDS_STRUCK);
            event_begin(&ending.event, EVENT_fatal_error);
            event_add_int(&ending.event, FIELD_class, error_class);
            event_add_text_n(&ending.event, FIELD_call, call, ENDING_CALL_MAX);
            event_add_text_n(&ending.event, FIELD_text, text, ERROR_TEXT_MAX);
            ending_log(site);
        }
        store_leave();
        ending_unlock();
    }
    errno = saved_errno;
}

static void log_exit(int status)
{
    ending_python_recall();
    ending_log_words(status ? LAST_WORDS_GIVING_UP : LAST_WORDS_LEAVING);
    event_begin(&ending.event, EVENT_exit);
    event_add_int(&ending.event, FIELD_status, status);
    ending_log(0);
}

static void record_exit(int status)
{
    int saved_errno = errno;
    if (ending_lock()) {
        exiting = true;
        ordinary_exiting();
        exit_status = status &= 0xff; /* all that the parent is told */
        if (is_first_cause()) {
            ending_set(STATE_END_EXIT, 0, status, 0);
            memory_count_kills(&ending.end->memory);
            log_exit(status);
        } else if (ending.how == STATE_END_FINALIZED && status != 0 && ending.end->code == 0) {
            ending_take_stack();
            ending_set(STATE_END_FINALIZED, 0, status, 0);
            log_exit(status);
        } else {
            ending.end->flags &= ~STATE_END_NOT_EXITED;
            store_finish();
        }
        ending_unlock();
    }
    errno = saved_errno;
}

static void leave_if_failed(int status, void *unused)
{
    (void)unused;
    if ((ending.how != STATE_END_FINALIZED || (status & 0xff)) && ending_lock()) {
        store_leave();
        ending_unlock();
    }
}

void ending_exit(int status)
{
    record_exit(status);
    leave_if_failed(status, NULL);
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    record_exit(status);
}

/* Any exit handler or destructor may yet call MPI_Finalize. A handler that is added now runs after
 * them all. */
__attribute__((destructor)) static void await_last_handler(void)
{
    if (exiting)
        on_exit(leave_if_failed, NULL);
}

/* The program's handlers are not run: one could end it with status 0, or hang like the rest. */
static void end_hung_rank(void)
{
    if (!ending_lock())
        return;
    ending.end->request = (struct state_request){ SIGTERM, STATE_SENDER_MPIWHY, ending_now_ns() };
    if (ending.how == STATE_END_NONE) {
        ending_set(STATE_END_SIGNAL, 0, 0, 0);
        ending_log_words(LAST_WORDS_ENDED);
    }
    store_finish();
    syscall(SYS_exit_group, STATUS_OF_A_HUNG_RANK);
}

void ending_finalizing(void)
{
    int saved_errno = errno;
    usage_log();
    last_words_note_python();
    if (ending_lock()) {
        if (ending.how == STATE_END_EXIT)
            ending_set_how(STATE_END_NONE);
        bool may_ask = !exiting && !ending_fault_is_open() && task_self() == ending.pid;
        ending_unlock();
        if (may_ask)
            r_session_log_packages();
    }
    errno = saved_errno;
}

void ending_finalized(void)
{
    int saved_errno = errno;
    if (ending_lock()) {
        ending.finalized = true;
        if (ending_fault_is_open())
            ending_fault_forget();
        ending_set(STATE_END_FINALIZED, exiting ? 0 : STATE_END_NOT_EXITED, exit_status, 0);
        event_begin(&ending.event, EVENT_finalized);
        ending.depth = 0;
        ending_log(0);
        ending_unlock();
    }
    errno = saved_errno;
}

void ending_resume(void)
{
    if (ending_lock()) {
        ending.finalized = false;
        if (ending.how == STATE_END_FINALIZED) {
            ending_set_how(STATE_END_NONE);
            ending.end->flags = 0;
            ending.end->ended_ns = 0;
        }
        ending_unlock();
    }
}

/* A rank that waits after an exception may never get to say so itself. */
static void follow_words(uint64_t idle_ticks)
{
    cxx_exception_tick();
    bool has_gone_on = idle_ticks == 0 && last_words_are_provisional();
    bool is_waiting = idle_ticks && idle_ticks % IDLE_TICKS_FOR_WORDS == 0;
    if (ending.how != STATE_END_NONE || !(has_gone_on || is_waiting) || !ending_lock())
        return;
    if (ending.how == STATE_END_NONE && has_gone_on)
        last_words_withdraw();
    else if (ending.how == STATE_END_NONE)
        ending_log_words(LAST_WORDS_WAITING);
    ending_unlock();
}

void ending_tick(uint64_t progress)
{
    static uint64_t last_progress;
    static uint64_t idle_ticks;
    if (!ending.end)
        return;
    int saved_errno = errno;
    uint64_t now = ending_now_ns();
    ending.end->alive_ns = now;
    memory_tick(&ending.end->memory, now);
    ending_fault_follow(progress != last_progress, now);

    /* The rank that this one waits for may have been killed for lack of memory. */
    idle_ticks = progress == last_progress ? idle_ticks + 1 : 0;
    if (idle_ticks >= IDLE_TICKS_FIRST_COUNT && (idle_ticks & (idle_ticks - 1)) == 0)
        memory_count_kills(&ending.end->memory);
    follow_words(idle_ticks);
    if (store_must_end())
        end_hung_rank();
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
    return fnv_add(hash, boot, strlen(boot));
}

void ending_start(struct state_end *state_end)
{
    int saved_errno = errno;
    if (!ending.end) {
        ending.pid = getpid();
        state_end->clock = clock_name();
        state_end->alive_ns = ending_now_ns();
        memory_start(&state_end->memory, "", state_end->alive_ns);
        store_note_kill_counter(memory_kill_counter());
        ending.end = state_end;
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
    if (ending.end) {
        ending.end->ready_ns = ending.end->alive_ns = ending_now_ns();
        ending.end->binding = current_binding();
        ending_python_follow();
    }
    errno = saved_errno;
}

void ending_before_init(const struct signal_seen *seen)
{
    ending.before_init = true;
    if (seen->signal) {
        ending_signal_record(seen);
        return;
    }
    ending.depth = stack_of_signal(seen->context, ending.frames, STACK_MAX_FRAMES);
    ending_set(STATE_END_EXIT, 0, seen->info->si_status, 0);
    log_exit(seen->info->si_status);
}

void ending_thread_start(void)
{
    if (signals_of_front)
        signals_of_front->adopt_thread();
}
