#include "watchdog/loop.h"

#include "death/ending.h"
#include "format/calls.h"
#include "host/facts.h"
#include "host/usage.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "record/tables/sites.h"
#include "system/futex.h"
#include "watchdog/look.h"
#include "watchdog/pause.h"
#include "watchdog/peer_time.h"
#include "watchdog/wakeup.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

enum {
    FIRST_USAGE_TICKS = 128,
    TICKS_PER_SECOND = 1000 / STATE_TICK_MS,
    JITTER_MS = 12,
    CPU_WINDOW_TICKS = 2,
    VALUE_SAMPLE_TICKS = 4,
    SUSPENSION_TICKS = 5 * TICKS_PER_SECOND,
};

static atomic_uint orders;
static atomic_uint own_timeout_ms, timeout_changes;

/* The state can turn to zeros, so it only ever gets copies of these. */
static struct {
    struct state *state;
    uint32_t job_timeout_ms;
    uint32_t tick, timeout_ticks;
    uint64_t heartbeat, progress;
    int64_t next_tick_ms;
    uint32_t random;
    unsigned timeout_changes;
    bool is_past_init;

    struct pause pause;
    struct stall stall;
    uint32_t long_waits;
    uint64_t pauses_ended, pause_of_look;
} loop;

void watchdog_request(enum watchdog_request order)
{
    atomic_fetch_or(&orders, order);
    futex_wake_all(&orders);
}

uint32_t watchdog_set_own_timeout(uint32_t timeout_ms)
{
    uint32_t previous = atomic_exchange(&own_timeout_ms, timeout_ms);

    if (previous != timeout_ms)
        atomic_fetch_add(&timeout_changes, 1);
    return previous;
}

static bool is_ordered(enum watchdog_request order)
{
    return atomic_load(&orders) & order;
}

/* The program's threads write the same word, for the phase. */
static void set_flags(uint32_t flags, bool on)
{
    uint32_t *word = &loop.state->watch.flags;

    if (on && (LOAD(*word) & flags) != flags)
        __atomic_fetch_or(word, flags, __ATOMIC_SEQ_CST);
    else if (!on && (LOAD(*word) & flags))
        __atomic_fetch_and(word, ~flags, __ATOMIC_SEQ_CST);
}

static uint32_t pause_length(void)
{
    return loop.tick - loop.pause.start;
}

static void publish(void)
{
    struct state_watch *watch = &loop.state->watch;
    uint32_t own_ms = atomic_load(&own_timeout_ms);
    uint64_t timeout_ms = own_ms ? own_ms : loop.job_timeout_ms;

    loop.timeout_ticks = (uint32_t)((timeout_ms + STATE_TICK_MS - 1) / STATE_TICK_MS);
    set_flags(STATE_WATCH_OWN_TIMEOUT, own_ms != 0);
    STORE(watch->timeout_ticks, loop.timeout_ticks);
    STORE(watch->longest_pause_ticks, loop.pause.longest);
    STORE(watch->long_waits, loop.long_waits);
    STORE(watch->tick, loop.tick);
    STORE(watch->progress_tick, loop.pause.start);
    STORE(watch->progress, loop.progress);
    STORE(watch->heartbeat, loop.heartbeat);
}

static uint32_t tick_now(void)
{
    return (uint32_t)(log_now().elapsed_ms / STATE_TICK_MS);
}

void watchdog_prepare(struct state *state, uint32_t timeout_ms)
{
    loop.state = state;
    loop.job_timeout_ms = timeout_ms;
    loop.tick = loop.pause.start = tick_now();
    loop.random = (uint32_t)getpid();
    publish();
}

void watchdog_resume(void)
{
    atomic_fetch_and(&orders, ~(unsigned)WATCHDOG_STOP);
    loop.tick = loop.pause.start = tick_now();
    set_flags(STATE_WATCH_STOPPED, false);
    publish();
}

static void sample_calls(struct state *state)
{
    bool is_in_mpi = false;

    if (LOAD(state->summary.stage) != STATE_RUNNING)
        return;
    for (uint32_t i = 0; i < state_count(state, SECTION_threads); i++) {
        const struct state_thread *thread = &state->threads[i];
        uint32_t site = LOAD(thread->site);

        if (LOAD(thread->tid) && LOAD(thread->phase) != STATE_OUTSIDE &&
            site < state_count(state, SECTION_sites)) {
            STORE(state->sites[site].samples, LOAD(state->sites[site].samples) + 1);
            peer_time_sample(state, i, loop.random);
            is_in_mpi = true;
        }
    }
    STORE(state->watch.samples, state->watch.samples + 1);
    STORE(state->watch.samples_in_mpi, state->watch.samples_in_mpi + is_in_mpi);
}

/* See wrap/nan_loop.h. */
static void ask_for_values(const struct state *state)
{
    for (uint32_t i = 1; i < state_count(state, SECTION_sites); i++) {
        uint16_t call = LOAD(state->sites[i].call);

        if (call == CALL_Allreduce || call == CALL_Reduce || call == CALL_Bcast)
            sites_check_next(LOAD(state->sites[i].site), call);
    }
}

static void end_pause(bool is_typical)
{
    set_flags(STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED, false);
    if (loop.pause.is_stalled) {
        loop.long_waits++;
        stall_log_end(&loop.stall, pause_length());
    }
    pause_end(&loop.pause, loop.tick, is_typical);
    loop.pauses_ended++;
}

static void follow_progress(void)
{
    uint64_t progress = state_progress(loop.state);
    unsigned changes = atomic_load(&timeout_changes);
    bool is_past_init = is_ordered(WATCHDOG_INIT_DONE);
    bool is_new_era = changes != loop.timeout_changes || is_past_init != loop.is_past_init;
    bool is_typical = loop.is_past_init && !is_new_era && !atomic_load(&own_timeout_ms);

    if (progress == loop.progress && !is_new_era)
        return;
    loop.progress = progress;
    loop.timeout_changes = changes;
    loop.is_past_init = is_past_init;
    end_pause(is_typical);
}

/* A job that its scheduler suspends for an hour has not stalled for an hour. */
static void skip_suspension(uint32_t ticks)
{
    struct event event;

    loop.pause.start += ticks;
    event_begin(&event, EVENT_suspended);
    event_add_int(&event, FIELD_ms, (int64_t)ticks * STATE_TICK_MS);
    log_append(&event);
}

static void make_tick(void)
{
    uint32_t before = loop.tick;

    loop.tick = tick_now();
    loop.heartbeat++;
    if (loop.tick - before >= SUSPENSION_TICKS)
        skip_suspension(loop.tick - before);
    sample_calls(loop.state);
    if (loop.heartbeat % VALUE_SAMPLE_TICKS == 0)
        ask_for_values(loop.state);
    /* At each doubling, for a rank that will never reach MPI_Finalize. */
    if (loop.heartbeat >= FIRST_USAGE_TICKS && !(loop.heartbeat & (loop.heartbeat - 1)) &&
        LOAD(loop.state->summary.stage) == STATE_RUNNING)
        usage_log();
    follow_progress();
    wakeup_tick(&loop.state->watch, loop.pause.start, loop.tick);
    publish();
    ending_tick(loop.progress);
    store_tick();

    /* Uneven, so that samples do not fall in step with the program. */
    loop.random = loop.random * 1664525 + 1013904223;
    loop.next_tick_ms =
        monotonic_ms() + STATE_TICK_MS - JITTER_MS + (loop.random >> 16) % (2 * JITTER_MS + 1);
}

static void sleep_and_tick(void)
{
    unsigned requested;
    int64_t left;

    while (!((requested = atomic_load(&orders)) & (WATCHDOG_WAKE | WATCHDOG_STOP)) &&
           (left = loop.next_tick_ms - monotonic_ms()) > 0)
        futex_wait(&orders, requested, left);
    if (requested & WATCHDOG_WAKE)
        atomic_fetch_and(&orders, ~(unsigned)WATCHDOG_WAKE);
    make_tick();
}

static bool tick_unless_stopped(void)
{
    if (monotonic_ms() >= loop.next_tick_ms)
        make_tick();
    return !is_ordered(WATCHDOG_STOP);
}

static bool tick_while_pause_lasts(void)
{
    return tick_unless_stopped() && loop.pauses_ended == loop.pause_of_look &&
           state_progress(loop.state) == loop.progress;
}

/* NULL if the pause has ended meanwhile. */
static const struct look *look_and_save(bool is_first)
{
    loop.pause_of_look = loop.pauses_ended;
    if (is_first) {
        look_forget();
        look_start_meters();
        for (int i = 0; i < CPU_WINDOW_TICKS; i++)
            sleep_and_tick();
    }
    const struct look *look = look_take(loop.state, tick_while_pause_lasts);
    if (look) {
        set_flags(STATE_WATCH_LOOKED, false);
        look_save(look, loop.state);
        STORE(loop.state->watch.look_tick, loop.tick);
        set_flags(STATE_WATCH_LOOKED, true);
    }
    return look;
}

static void attend(enum pause_due due, bool is_first)
{
    uint32_t length = pause_length();
    bool was_logged = loop.stall.is_logged;

    set_flags(STATE_WATCH_QUIET | (loop.pause.is_stalled ? STATE_WATCH_STALLED : 0), true);
    if (due == PAUSE_STALL)
        stall_begin(&loop.stall, loop.state);
    if (was_logged)
        stall_log_goes_on(length);
    else if (due == PAUSE_STALL || (loop.pause.is_stalled && length / 2 >= loop.pause.longest))
        stall_log(&loop.stall, loop.state, length, due != PAUSE_STALL);

    const struct look *look = look_and_save(is_first);
    if (look && loop.stall.is_logged) {
        facts_log_network();
        if (!was_logged)
            stall_log_threads(look);
    }
}

bool watchdog_round(void)
{
    sleep_and_tick();
    if (is_ordered(WATCHDOG_STOP) ||
        (is_ordered(WATCHDOG_STOP_IF_ALONE) && loop.heartbeat % 10 == 0 && !look_finds_others())) {
        end_pause(false);
        publish();
        set_flags(STATE_WATCH_STOPPED, true);
        return false;
    }
    bool is_first = !loop.pause.looked_at;
    enum pause_due due = pause_advance(&loop.pause, loop.tick, loop.timeout_ticks);
    if (due != PAUSE_NOTHING)
        attend(due, is_first);
    return true;
}

void watchdog_log_stacks(const char *reason)
{
    struct event event;

    look_forget();
    const struct look *look = look_take(loop.state, tick_unless_stopped);
    if (!look)
        return;
    event_begin(&event, EVENT_stacks);
    event_add_text(&event, FIELD_reason, reason);
    log_append(&event);
    stall_log_threads(look);
}
