#include "stack/frames.h"

#include <string.h>
#include <ucontext.h>

#include "stack/objects.h"
#include "stack/python.h"
#include "stack/unwinder.h"

enum { STEPS_MAX = 16 * STACK_MAX_FRAMES };

/* Lines that no evaluator claimed: compilers split that function, or leave it by a tail call. */
static size_t insert_lines(uint64_t python_frame, uint64_t *frames, size_t count, size_t place,
                           size_t max)
{
    uint64_t outer[STACK_MAX_FRAMES];
    size_t outer_count = count - place;

    memcpy(outer, frames + place, outer_count * sizeof *frames);
    for (int i = 0; python_frame && place < max && i < STEPS_MAX; i++)
        place += python_take_lines(&python_frame, frames + place, max - place);
    if (outer_count > max - place)
        outer_count = max - place;
    memcpy(frames + place, outer, outer_count * sizeof *frames);
    return place + outer_count;
}

size_t frames_unwind(const struct registers *registers, uint64_t python_frame, uint64_t *frames,
                     size_t max)
{
    struct unwinder unwinder;
    bool has_python = python_frame != 0;
    bool more = unwinder_start(&unwinder, registers);
    size_t place = SIZE_MAX;
    size_t count = 0;

    if (max > STACK_MAX_FRAMES)
        max = STACK_MAX_FRAMES;
    for (int i = 0; more && count < max && i < STEPS_MAX; i++, more = unwinder_step(&unwinder)) {
        if (has_python && python_is_evaluator(unwinder.address)) {
            count += python_take_lines(&python_frame, frames + count, max - count);
            place = count;
        } else if (!has_python || !python_is_interpreter(unwinder.address)) {
            frames[count++] = unwinder.address;
        } else if (place == SIZE_MAX) {
            place = count;
        }
    }
    return insert_lines(python_frame, frames, count, place < count ? place : count, max);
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
