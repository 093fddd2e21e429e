#include "load/read/log_fallback.h"

#include "model/events.h"

static const struct job_event *open_stall(const struct rank *rank)
{
    for (size_t i = rank->event_count; i-- > 0;) {
        enum event_kind kind = rank->events[i].kind;
        if (kind == EVENT_stall)
            return &rank->events[i];
        if (kind == EVENT_wait_ended || kind == EVENT_finalized)
            break;
    }
    return NULL;
}

static bool has_thread(const struct rank_stack *stacks, size_t count, uint32_t tid)
{
    for (size_t i = 0; i < count; i++)
        if (stacks[i].tid == tid)
            return true;
    return false;
}

void log_fallback_apply(struct reader *reader, struct rank *rank)
{
    struct rank_stack stacks[STATE_STACKS];
    size_t count = 0;
    const struct job_event *event = open_stall(rank);
    while (event && count < STATE_STACKS && (event = rank_event(rank, EVENT_thread, event))) {
        uint32_t tid = (uint32_t)job_event_int(event, FIELD_tid, 0);
        if (!event->stack || has_thread(stacks, count, tid))
            continue;
        stacks[count++] = (struct rank_stack){
            .stack = event->stack,
            .tid = tid,
            .flags = tid == (uint32_t)rank->pid ? STATE_STACK_MAIN : 0,
            .name = event_text(event, FIELD_name),
            .syscall = event_text(event, FIELD_syscall),
            .file = event_text(event, FIELD_file),
        };
    }
    rank->stacks = arena_copy(&reader->arena, stacks, count, sizeof *stacks);
    rank->stack_count = count;
}
