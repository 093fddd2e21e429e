#include "format/status.h"

/* A loop may sleep for a second between its polls. */
enum { POLL_TICKS = 25 };

const char *status_name(enum status status)
{
    static const char *const names[] = {
        [STATUS_OUTSIDE] = "outside",       [STATUS_POLLING] = "polling",
        [STATUS_INSIDE] = "inside",         [STATUS_STARTING] = "starting",
        [STATUS_FINALIZING] = "finalizing", [STATUS_FINISHED] = "finished",
        [STATUS_FROZEN] = "frozen",         [STATUS_DEAD] = "dead",
        [STATUS_UNKNOWN] = "no-state",
    };
    return names[status];
}

const struct state_call *state_ring_entry(const struct state *state, uint32_t thread,
                                          uint64_t index)
{
    return &state->rings[state_ring_start(thread) + index % state_ring_length(thread)];
}

bool state_is_polling(const struct state *state, uint32_t thread, const struct state_call *call)
{
    const struct state_watch *watch = &state->watch;
    const struct state_thread *record = &state->threads[thread];
    bool inside =
        record->phase != STATE_OUTSIDE && call == state_ring_entry(state, thread, record->current);

    /* One poll before a long computation is no wait: in a stall, it must be in the later half. */
    uint64_t half = (watch->tick - watch->progress_tick) / 2, least = watch->timeout_ticks / 2;
    if (least == 0 || least > POLL_TICKS)
        least = POLL_TICKS;
    return (call->flags & STATE_CALL_FRUITLESS) &&
           (inside || call->tick + (half > least ? half : least) >= watch->tick);
}

enum status state_thread_status(const struct state *state, uint32_t thread)
{
    const struct state_thread *record = &state->threads[thread];
    const struct state_call *call = state_ring_entry(state, thread, record->current);

    if (!record->tid || !call->call)
        return STATUS_OUTSIDE;
    if (state_is_polling(state, thread, call))
        return STATUS_POLLING;
    return record->phase == STATE_OUTSIDE ? STATUS_OUTSIDE : STATUS_INSIDE;
}
