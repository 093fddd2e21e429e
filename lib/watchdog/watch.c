#include "watchdog/watch.h"

#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "options/options.h"
#include "record/store/say.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "record/tables/recorder.h"
#include "stack/stack.h"
#include "system/descriptors.h"
#include "system/futex.h"
#include "system/keep_errno.h"
#include "watchdog/call_stack.h"
#include "watchdog/loop.h"
#include "watchdog/origin.h"

enum { SLICE_MS = 100, STOP_PATIENCE_MS = 1000, STACKS_PATIENCE_MS = 10000, REASON_MAX = 128 };
enum { STACK_BYTES = 512 * 1024 };

static struct {
    pthread_t thread;
    _Atomic pid_t process; /* 0 when there is no watchdog; another's in a forked child */
    atomic_uint has_ended;

    atomic_uint stacks_wanted;
    pthread_mutex_t stacks_lock;
    char reason[REASON_MAX];
} watch = { .stacks_lock = PTHREAD_MUTEX_INITIALIZER };

/* Holds the phase until there is a state. */
static struct state_watch early;
static struct state_watch *_Atomic shown = &early;

static void *run(void *unused)
{
    sigset_t bus;

    /* For store_recover, should the state's file be truncated. */
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, NULL);

    descriptors_leave_behind();
    while (watchdog_round()) {
        if (atomic_load(&watch.stacks_wanted)) {
            watchdog_log_stacks(watch.reason);
            atomic_store(&watch.stacks_wanted, 0);
            futex_wake_all(&watch.stacks_wanted);
        }
    }
    atomic_store(&watch.has_ended, 1);
    futex_wake_all(&watch.has_ended);
    return unused;
}

static int add_thread_locals(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
    }
    return 0;
}

/* With every signal blocked, so that it takes none that is meant for the program. */
static int start_thread(void)
{
    /* glibc takes the thread-local variables out of the stack, and Fortran's can be huge. */
    size_t stack_bytes = STACK_BYTES;
    dl_iterate_phdr(add_thread_locals, &stack_bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&watch.thread, &attributes, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!error)
        pthread_setname_np(watch.thread, "mpiwhy-watch");
    return error;
}

static void starter_left(void *unused)
{
    (void)unused;
    watchdog_request(WATCHDOG_STOP_IF_ALONE);
}

static void adopt_early_phase(struct state_watch *section)
{
    memcpy(section->phase, early.phase, sizeof section->phase);
    section->step = early.step;
    section->flags = early.flags;
    shown = section;
}

void watch_start(void)
{
    static pthread_key_t starter;
    KEEP_ERRNO;
    struct state *state = recorder.state;
    struct options options;

    stack_init();
    options_from_environment(&options, NULL, NULL);
    adopt_early_phase(&state->watch);
    watchdog_prepare(state, options.timeout_ms);
    call_stack_prepare();
    origin_init_begins();
    if (start_thread() == 0) {
        watch.process = getpid();
        if (pthread_key_create(&starter, starter_left) == 0)
            pthread_setspecific(starter, &starter);
    } else {
        state->watch.flags |= STATE_WATCH_STOPPED;
        say_once("watchdog", "cannot start a thread, so stalls get no stacks; the job goes on");
    }
}

static bool is_running(void)
{
    return watch.process == getpid() && !atomic_load(&watch.has_ended);
}

void watch_init_done(void)
{
    KEEP_ERRNO;

    if (is_running()) {
        origin_init_ended();
        watchdog_request(WATCHDOG_INIT_DONE);
    }
}

/* In slices, so that time under SIGSTOP or a debugger does not use up the patience. */
static bool await_change(atomic_uint *word, unsigned value, int patience_ms)
{
    for (; patience_ms > 0 && atomic_load(word) == value; patience_ms -= SLICE_MS)
        futex_wait(word, value, SLICE_MS);
    return atomic_load(word) != value;
}

void watch_stop(void)
{
    KEEP_ERRNO;
    pid_t process = getpid();

    if (atomic_compare_exchange_strong(&watch.process, &process, 0)) {
        watchdog_request(WATCHDOG_STOP);
        if (await_change(&watch.has_ended, 0, STOP_PATIENCE_MS))
            pthread_join(watch.thread, NULL);
        else
            pthread_detach(watch.thread);
    }
}

void watch_resume(void)
{
    KEEP_ERRNO;

    if (!atomic_exchange(&watch.has_ended, 0))
        return;
    watchdog_resume();
    if (start_thread() == 0)
        watch.process = getpid();
}

void watch_set_phase(const char *name, long long step)
{
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    struct state_watch *section = shown;
    size_t length = name ? strnlen(name, sizeof section->phase - 1) : 0;

    /* Of two threads at once, either may win. */
    if (atomic_flag_test_and_set(&is_busy))
        return;
    memcpy(section->phase, name ? name : "", length);
    section->phase[length] = '\0';
    section->step = step < 0 ? 0 : step;
    section->phase_tick = __atomic_load_n(&section->tick, __ATOMIC_RELAXED);
    if (step < 0)
        __atomic_fetch_and(&section->flags, ~(uint32_t)STATE_WATCH_HAS_STEP, __ATOMIC_RELAXED);
    else
        __atomic_fetch_or(&section->flags, STATE_WATCH_HAS_STEP, __ATOMIC_RELAXED);
    atomic_flag_clear(&is_busy);
}

double watch_set_timeout(double seconds)
{
    double ms = seconds * 1000;
    uint32_t timeout_ms = 0;

    if (ms > 0)
        timeout_ms = ms < OPTIONS_MIN_TIMEOUT_MS ? OPTIONS_MIN_TIMEOUT_MS
                     : ms < UINT32_MAX           ? (uint32_t)(ms + 0.5)
                                                 : UINT32_MAX;
    return watchdog_set_own_timeout(timeout_ms) / 1000.0;
}

void watch_write_stacks(const char *reason)
{
    KEEP_ERRNO;

    if (is_running()) {
        pthread_mutex_lock(&watch.stacks_lock);
        /* A request that timed out may still be in hand. */
        if (!atomic_load(&watch.stacks_wanted)) {
            snprintf(watch.reason, sizeof watch.reason, "%s", reason ? reason : "");
            atomic_store(&watch.stacks_wanted, 1);
            watchdog_request(WATCHDOG_WAKE);
            await_change(&watch.stacks_wanted, 1, STACKS_PATIENCE_MS);
        }
        pthread_mutex_unlock(&watch.stacks_lock);
    }
}
