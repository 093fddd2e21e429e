#include "stack/stack.h"

#include <pthread.h>
#include <string.h>
#include <ucontext.h>

#include "stack/frames.h"
#include "stack/image.h"
#include "stack/interpreter.h"
#include "system/keep_errno.h"

static void find_interpreter(void)
{
    python_init();
    r_init();
}

void stack_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO;

    pthread_once(&once, find_interpreter);
}

static size_t count_own_frames(const uint64_t *frames, size_t count)
{
    const struct image *own = count ? image_at(frames[0]) : NULL;
    size_t first = count != 0;

    while (own && !own->is_executable && first < count && image_holds(own, frames[first]))
        first++;
    return first;
}

__attribute__((noinline)) size_t stack_of_self(uint64_t *frames, size_t max)
{
    KEEP_ERRNO;
    ucontext_t context = { 0 };
    uint64_t all[STACK_MAX_FRAMES];

    getcontext(&context);
    struct registers registers = arch_registers_of_context(&context);
    size_t count = frames_unwind(&registers, interpreter_frame_of_self(), all, STACK_MAX_FRAMES);
    size_t own = count_own_frames(all, count);

    count = count - own < max ? count - own : max;
    memcpy(frames, all + own, count * sizeof *frames);
    frames_note(frames, count);
    return count;
}

size_t stack_of_signal(const void *ucontext, uint64_t *frames, size_t max)
{
    KEEP_ERRNO;
    struct registers registers = arch_registers_of_context(ucontext);

    arch_undo_wild_call(&registers);
    size_t count = frames_unwind(&registers, interpreter_frame_of_self(), frames, max);
    frames_note(frames, count);
    return count;
}
