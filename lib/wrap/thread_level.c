#include "wrap/thread_level.h"

#include "wrap/misuse.h"

static enum state_thread_level level = STATE_MULTIPLE;
static struct call_at init;

void thread_level_start(const struct frame *frame)
{
    level = recorder.state->summary.thread_level;
    init = frame_call_at(frame);
}

/* The call that another thread is in, or NULL. */
static const struct state_call *call_of_other(const struct frame *frame, uint32_t slot)
{
    const struct recorder_thread *other = recorder_holder(slot);

    if (!other || other == frame->thread ||
        __atomic_load_n(&other->slot->phase, __ATOMIC_RELAXED) != STATE_INSIDE)
        return NULL;
    return other->current;
}

static void report(const struct frame *frame, const char *rule, const struct state_call *other)
{
    misuse_log(frame, rule, (struct call_at){ other->site, other->call });
}

/* Of the first two calls to overlap, the earlier is the last to have begun. */
static void check_one_at_a_time(const struct frame *frame)
{
    static uint32_t last_slot;
    const struct state_call *other = call_of_other(frame, last_slot);

    /* The short way makes no check, so it is open only to the thread that came last. */
    if (last_slot != frame->thread->number)
        call_cache_forget_all();
    last_slot = frame->thread->number;
    if (other)
        report(frame, "threads-at-once", other);
    if (last_slot != 0 && level < STATE_SERIALIZED)
        misuse_log(frame, "thread-not-main", init);
}

static bool is_blocking_collective(uint16_t call)
{
    return call_kind(call) == CALL_KIND_COLLECTIVE &&
           !call_has(call, CALL_NONBLOCKING | CALL_PERSISTENT);
}

static void check_other_collectives(const struct frame *frame)
{
    for (uint32_t slot = 0; slot < state_count(recorder.state, SECTION_threads); slot++) {
        const struct state_call *other = call_of_other(frame, slot);

        if (other && other->team && other->team == frame->call->team &&
            is_blocking_collective(other->call) && is_blocking_collective(frame->id))
            report(frame, "collectives-at-once", other);
    }
}

void thread_level_check(const struct frame *frame)
{
    /* A thread that watches over the others may end the job. */
    if (level != STATE_MULTIPLE && frame->kind != CALL_KIND_ABORT)
        check_one_at_a_time(frame);
    else if (frame->kind == CALL_KIND_COLLECTIVE)
        check_other_collectives(frame);
}

void thread_level_check_end(const struct frame *frame)
{
    for (uint32_t slot = 0; slot < state_count(recorder.state, SECTION_threads); slot++) {
        const struct state_call *other = call_of_other(frame, slot);

        if (other && level == STATE_MULTIPLE)
            report(frame, "finalize-beside-call", other);
    }
}
