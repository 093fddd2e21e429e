#include "watchdog/call_stack.h"

#include <string.h>

#include "record/tables/recorder.h"
#include "stack/frames.h"
#include "stack/interpreter.h"

enum { WRAPPER_AND_BINDING_BYTES = 4096 };

/* The outermost frames of the thread that initialised MPI, and of any that pthread_create made. */
static uint64_t first_root, later_root;

static uint64_t root_of_self(void)
{
    uint64_t frames[STACK_MAX_FRAMES];
    size_t count = frames_of_self(frames);

    return count ? frames[count - 1] : 0;
}

void call_stack_prepare(void)
{
    first_root = root_of_self();
}

struct open_call {
    uint64_t frame; /* an address in the wrapper's frame; 0: there is no call */
    uint64_t site;
};

static struct open_call find_call(pid_t tid)
{
    struct recorder_thread thread;

    for (uint32_t i = 0; recorder.state && i < state_count(recorder.state, SECTION_threads); i++) {
        if (__atomic_load_n(&recorder.state->threads[i].tid, __ATOMIC_RELAXED) == (uint32_t)tid &&
            peek((uintptr_t)recorder_holder(i), &thread, sizeof thread))
            return (struct open_call){
                (uintptr_t)thread.frame,
                peek_word((uintptr_t)thread.current + offsetof(struct state_call, site)),
            };
    }
    return (struct open_call){ 0 };
}

bool call_stack_is_open(pid_t tid)
{
    return find_call(tid).frame != 0;
}

/* 0 unless the walk comes out at a thread's outermost frame, without passing `site` again. */
static size_t try_slot(uint64_t slot, uint64_t site, uint64_t *frames)
{
    struct registers registers = arch_registers_above(site, slot);
    size_t count = frames_unwind(&registers, 0, frames, STACK_MAX_FRAMES);

    for (size_t i = 1; i < count; i++)
        if (frames[i] == site)
            return 0;
    return count > 0 && (frames[count - 1] == first_root || frames[count - 1] == later_root) ? count
                                                                                             : 0;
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
        size_t count = arch_unsigned(word) == site + 1 ? try_slot(slot, site, tried) : 0;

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
    struct open_call call = find_call(tid);

    if (!call.frame)
        return 0;
    if (!later_root)
        later_root = root_of_self();
    size_t count =
        call.site & STACK_SCRIPT_BIT
            ? frames_unwind(&none, interpreter_frame_of_thread(tid), frames, STACK_MAX_FRAMES)
            : unwind_from_return(call.site, call.frame, frames);
    struct open_call now = find_call(tid);
    if (now.frame != call.frame || now.site != call.site)
        return 0;
    frames_note(frames, count);
    return count;
}
