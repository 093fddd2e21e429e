#include "watchdog/loop.h"

#include <stdio.h>
#include <string.h>

#include "format/calls.h"
#include "format/lists.h"
#include "record/tables/log.h"
#include "record/tables/requests.h"
#include "stack/memo.h"
#include "stack/symtab.h"
#include "watchdog/activity.h"
#include "watchdog/call_text.h"

enum { RECENT_CALLS = 16, AWAITED_MAX = 256, PENDING_MAX = 32, THREADS_MAX = 128 };

static int64_t milliseconds(uint32_t ticks)
{
    return (int64_t)ticks * STATE_TICK_MS;
}

static const struct state_call *current_call(const struct state *state, uint32_t thread)
{
    return state_ring_entry(state, thread, state->threads[thread].current);
}

void stall_begin(struct stall *stall, const struct state *state)
{
    uint32_t chosen = 0;

    for (uint32_t thread = 1; thread < state_count(state, SECTION_threads); thread++)
        if (state_thread_status(state, thread) > state_thread_status(state, chosen))
            chosen = thread;
    *stall = (struct stall){
        .status = state_thread_status(state, chosen),
        .call = *current_call(state, chosen),
        .watch = state->watch,
    };
}

static void add_call(struct event *event, const struct state *state, const struct state_call *call)
{
    char words[320];
    struct textbuf text = textbuf_on(words, sizeof words);

    call_text(state, call, &text);
    event_add_text(event, FIELD_what, words);
    if (call->site) {
        text = textbuf_on(words, sizeof words);
        symtab_describe(call->site, &text);
        event_add_text(event, FIELD_at, words);
        event_add_hex(event, FIELD_site, call->site);
    }
}

static void add_wait(struct event *event, const struct stall *stall, uint32_t ticks)
{
    event_add_int(event, FIELD_waited_ms, milliseconds(ticks));
    event_add_text(event, FIELD_state, status_name(stall->status));
    event_add_text(event, FIELD_call, call_name(stall->call.call));
    if (stall->watch.phase[0])
        event_add_text_n(event, FIELD_phase, stall->watch.phase, sizeof stall->watch.phase);
    if (stall->watch.flags & STATE_WATCH_HAS_STEP)
        event_add_int(event, FIELD_step, stall->watch.step);
}

static void log_calls_of_threads(const struct state *state)
{
    struct event event;

    for (uint32_t thread = 0; thread < state_count(state, SECTION_threads); thread++) {
        if (state_thread_status(state, thread) == STATUS_OUTSIDE)
            continue;
        event_begin(&event, EVENT_in_call);
        event_add_int(&event, FIELD_tid, state->threads[thread].tid);
        event_add_text(&event, FIELD_state, status_name(state_thread_status(state, thread)));
        add_call(&event, state, current_call(state, thread));
        log_append(&event);
    }
}

static bool is_awaited[STATE_REQUESTS];

static void mark_set(const struct state *state, uint32_t set)
{
    struct state_list list = state_find_list(state, set);

    for (size_t i = 0; i < state_count(state, SECTION_requests); i++)
        is_awaited[i] |= state->requests[i].set == set;
    for (uint32_t i = 0; i < list.count; i++) {
        const struct request *request = request_find(state_list_handle(state, list, i));

        if (request)
            is_awaited[request - recorder.indexes->requests] = true;
    }
}

/* A loop may poll several sets of requests in turn. */
static void mark_awaited(const struct state *state)
{
    memset(is_awaited, 0, state_count(state, SECTION_requests));
    for (uint32_t thread = 0; thread < state_count(state, SECTION_threads); thread++) {
        if (state_thread_status(state, thread) == STATUS_OUTSIDE)
            continue;
        for (uint32_t i = 0; i < state_ring_length(thread); i++) {
            const struct state_call *call = state_ring_entry(state, thread, i);
            uint32_t set = call->wait.set;

            if (call_kind(call->call) == CALL_KIND_WAIT && set &&
                (call == current_call(state, thread) || state_is_polling(state, thread, call)))
                mark_set(state, set);
        }
    }
}

static void log_left_out(enum event_kind kind, size_t count)
{
    struct event event;

    if (count == 0)
        return;
    event_begin(&event, kind);
    event_add_int(&event, FIELD_more, (int64_t)count);
    log_append(&event);
}

static void log_requests(const struct state *state, bool awaited)
{
    enum event_kind kind = awaited ? EVENT_awaits : EVENT_pending;
    size_t room = awaited ? AWAITED_MAX : PENDING_MAX;
    size_t left_out = 0;
    struct event event;

    for (size_t i = 0; i < state_count(state, SECTION_requests); i++) {
        const struct state_request_entry *request = &state->requests[i];
        bool is_unstarted = request->status == STATE_REQUEST_UNSTARTED;

        if (request->status == STATE_REQUEST_FREE || request->status == STATE_REQUEST_IDLE ||
            is_awaited[i] != awaited)
            continue;
        if (room == 0) {
            left_out++;
            continue;
        }
        room--;
        event_begin(&event, kind);
        event_add_text(&event, FIELD_started, is_unstarted ? "never" : NULL);
        add_call(&event, state, &request->call);
        log_append(&event);
    }
    log_left_out(kind, left_out);
}

static void log_recent_calls(const struct state *state, uint32_t thread)
{
    uint64_t entries = state->threads[thread].entries;
    uint64_t wanted = thread == 0 ? RECENT_CALLS : RECENT_CALLS / 4;
    struct event event;

    for (uint64_t age = entries < wanted ? entries : wanted; age > 0; age--) {
        struct state_call call = *state_ring_entry(state, thread, entries - age);
        uint32_t now = state->watch.tick;

        event_begin(&event, EVENT_recent);
        event_add_int(&event, FIELD_tid, state->threads[thread].tid);
        event_add_int(&event, FIELD_ago_ms, call.tick < now ? milliseconds(now - call.tick) : 0);
        if (call.flags & STATE_CALL_FRUITLESS)
            event_add_int(&event, FIELD_empty_polls, (int64_t)call.wait.repeats);
        add_call(&event, state, &call);
        log_append(&event);
    }
}

void stall_log(struct stall *stall, const struct state *state, uint32_t ticks, bool is_unusual)
{
    uint64_t key = memo_mix(memo_mix(stall->status, stall->call.site), stall->call.call);
    struct event event;

    if (is_unusual)
        event_begin(&event, EVENT_stall);
    else if (!log_begin_counted(&event, EVENT_stall, key))
        return;
    stall->is_logged = true;
    add_wait(&event, stall, ticks);
    add_call(&event, state, &stall->call);
    log_append(&event);

    log_calls_of_threads(state);
    mark_awaited(state);
    log_requests(state, true);
    log_requests(state, false);
    for (uint32_t thread = 0; thread < state_count(state, SECTION_threads); thread++)
        if (state->threads[thread].tid)
            log_recent_calls(state, thread);
}

static void add_stack(struct event *event, const struct state_stack *thread)
{
    char names[EVENT_TEXT_MAX / 2];
    struct textbuf text = textbuf_on(names, sizeof names);

    for (size_t i = 0; i < thread->depth && !text.cut; i++) {
        textbuf_add(&text, i ? " < " : "");
        symtab_describe(thread->frames[i], &text);
    }
    event_add_text(event, FIELD_names, thread->depth ? names : NULL);
    event_add_addresses(event, FIELD_stack, thread->frames, thread->depth);
}

static void log_thread(const struct state_stack *thread, const struct state_stack *first_like)
{
    struct event event;

    event_begin(&event, EVENT_thread);
    event_add_int(&event, FIELD_tid, thread->tid);
    event_add_text(&event, FIELD_name, thread->name);
    event_add_text(&event, FIELD_made_by, thread->flags & STATE_STACK_MPI_OWN ? "mpi" : NULL);
    event_add_text(&event, FIELD_activity, activity_name(thread->activity));
    event_add_text(&event, FIELD_syscall, thread->syscall[0] ? thread->syscall : NULL);
    event_add_text(&event, FIELD_file, thread->file[0] ? thread->file : NULL);
    if (thread->waits_for)
        event_add_int(&event, FIELD_waits_for, thread->waits_for);
    if (thread->window_ms)
        event_add_int(&event, FIELD_cpu_percent, (int64_t)thread->cpu_ms * 100 / thread->window_ms);
    if (first_like == thread || thread->depth == 0)
        add_stack(&event, thread);
    else
        event_add_int(&event, FIELD_same_as, first_like->tid);
    log_append(&event);
}

void stall_log_threads(const struct look *look)
{
    size_t left_out = look->unseen;

    for (size_t i = 0; i < look->count; i++) {
        const struct state_stack *thread = &look->threads[i];
        const struct state_stack *first_like = look_first_like(look, thread);

        if (i < THREADS_MAX || first_like == thread)
            log_thread(thread, first_like);
        else
            left_out++;
    }
    log_left_out(EVENT_thread, left_out);
}

void stall_log_goes_on(uint32_t ticks)
{
    struct event event;

    event_begin(&event, EVENT_still_stalled);
    event_add_int(&event, FIELD_waited_ms, milliseconds(ticks));
    log_append(&event);
}

void stall_log_end(struct stall *stall, uint32_t ticks)
{
    struct event event;

    if (!stall->is_logged)
        return;
    stall->is_logged = false;
    event_begin(&event, EVENT_wait_ended);
    add_wait(&event, stall, ticks);
    if (stall->call.site)
        event_add_hex(&event, FIELD_site, stall->call.site);
    log_append(&event);
}
