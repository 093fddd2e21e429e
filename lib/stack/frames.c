#include "stack/frames.h"

#include <string.h>
#include <ucontext.h>

#include "stack/objects.h"
#include "stack/unwinder.h"

enum { STEPS_MAX = 16 * STACK_MAX_FRAMES };

struct frames frames_begin(uint64_t script_frame, line_taker *take_lines, uint64_t *addresses,
                           size_t max)
{
    return (struct frames){ .addresses = addresses,
                            .max = max < STACK_MAX_FRAMES ? max : STACK_MAX_FRAMES,
                            .place = SIZE_MAX,
                            .script_frame = script_frame,
                            .take_lines = script_frame ? take_lines : NULL };
}

static void add_lines(struct frames *frames)
{
    frames->count += frames->take_lines(&frames->script_frame, frames->addresses + frames->count,
                                        frames->max - frames->count);
}

void frames_add(struct frames *frames, uint64_t address)
{
    if (frames->take_lines && interpreter_is_evaluator(address)) {
        add_lines(frames);
        frames->place = frames->count;
    } else if (!frames->take_lines || !interpreter_holds(address)) {
        frames->addresses[frames->count++] = address;
    } else if (frames->place == SIZE_MAX) {
        frames->place = frames->count;
    }
}

/* Lines that no evaluator claimed: compilers split that function, or leave it by a tail call. */
size_t frames_end(struct frames *frames)
{
    uint64_t outer[STACK_MAX_FRAMES];
    size_t outer_count = frames->place < frames->count ? frames->count - frames->place : 0;

    frames->count -= outer_count;
    memcpy(outer, frames->addresses + frames->count, outer_count * sizeof *outer);
    for (int i = 0; frames->script_frame && frames->count < frames->max && i < STEPS_MAX; i++)
        add_lines(frames);
    for (size_t i = 0; i < outer_count && frames->count < frames->max; i++)
        frames->addresses[frames->count++] = outer[i];
    return frames->count;
}

size_t frames_unwind(const struct registers *registers, uint64_t script_frame, uint64_t *frames,
                     size_t max)
{
    struct unwinder unwinder;
    struct frames stack = frames_begin(script_frame, interpreter_take_lines, frames, max);
    bool more = unwinder_start(&unwinder, registers);

    for (int i = 0; more && stack.count < stack.max && i < STEPS_MAX; i++) {
        frames_add(&stack, unwinder.address);
        more = unwinder_step(&unwinder);
    }
    return frames_end(&stack);
}

size_t frames_of_self(uint64_t frames[STACK_MAX_FRAMES])
{
    ucontext_t context = { 0 };

    getcontext(&context);
    struct registers registers = arch_registers_of_context(&context);
    return frames_unwind(&registers, 0, frames, STACK_MAX_FRAMES);
}

void frames_note(const uint64_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        objects_note(frames[i]);
}
