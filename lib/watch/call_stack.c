#include "watch/call_stack.h"

#include <string.h>

#include "record/recorder.h"
#include "stack/frames.h"
#include "stack/python.h"
#include "watch/task.h"

enum { WRAPPER_AND_BINDING_BYTES = 4096 };

static const struct recorder_thread *first;
static pid_t first_tid;
static uint64_t outermost;

void call_stack_prepare(void)
{
    uint64_t frames[STACK_MAX_FRAMES];
    size_t count = frames_of_self(frames);

    outermost = count ? frames[count - 1] : 0;
    first = recorder_self;
    first_tid = task_self();
}

/* An address in the wrapper's frame, or 0. */
static uint64_t open_frame(void)
{
    return peek_word((uintptr_t)&first->frame);
}

static uint64_t current_site(void)
{
    return peek_word(peek_word((uintptr_t)&first->current) + offsetof(struct state_call, site));
}

bool call_stack_is_open(pid_t tid)
{
    return first && tid == first_tid && open_frame();
}

/* 0 unless the walk comes out at the thread's outermost frame, without passing `site` again. */
static size_t try_slot(uint64_t slot, uint64_t site, uint64_t *frames)
{
    struct registers registers = arch_registers_at(site, slot + sizeof slot);
    size_t count = frames_unwind(&registers, 0, frames, STACK_MAX_FRAMES);

    for (size_t i = 1; i < count; i++)
        if (frames[i] == site)
            return 0;
    return count > 0 && frames[count - 1] == outermost ? count : 0;
}

/* Copies of the return address lie around the true one. If two give different stacks, neither is
 * believed. */
static size_t unwind_from_return(uint64_t site, uint64_t start, uint64_t *frames)
{
    struct peek_cache cache = { 0 };
    uint64_t word, tried[STACK_MAX_FRAMES];
    size_t found = 0;

    for (uint64_t slot = start;
         slot - start < WRAPPER_AND_BINDING_BYTES && peek_cached(&cache, slot, &word, sizeof word);
         slot += sizeof word) {
        size_t count = word == site + 1 ? try_slot(slot, site, tried) : 0;

        if (count == 0)
            continue;
        if (found && (count != found || memcmp(frames, tried, count * sizeof *tried) != 0))
            return 0;
        memcpy(frames, tried, count * sizeof *tried);
        found = count;
    }
    return found;
}

size_t call_stack(pid_t tid, uint64_t frames[STACK_MAX_FRAMES])
{
    static const struct registers none;

    if (!call_stack_is_open(tid))
        return 0;
    uint64_t start = open_frame();
    uint64_t site = current_site();
    size_t count = site & STACK_SCRIPT_BIT
                       ? frames_unwind(&none, python_frame_of_thread(tid), frames, STACK_MAX_FRAMES)
                       : unwind_from_return(site, start, frames);
    if (open_frame() != start || current_site() != site)
        return 0;
    frames_note(frames, count);
    return count;
}
