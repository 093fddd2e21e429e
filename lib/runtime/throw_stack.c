#include "runtime/throw_stack.h"

#include <errno.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "stack/python.h"
#include "stack/unwinder.h"

enum { UNWINDINGS_SAVED_MAX = 32, TICKS_PER_UNWINDING = 4, OWN_FRAMES_MAX = 8 };

static atomic_int unwindings = UNWINDINGS_SAVED_MAX;

void throw_stack_tick(void)
{
    static unsigned ticks;
    if (++ticks % TICKS_PER_UNWINDING == 0 && unwindings < UNWINDINGS_SAVED_MAX)
        unwindings++;
}

static bool is_current(const struct throw_stack *stack, const uint64_t *cfa)
{
    if (stack->cfa != cfa)
        return false;
    const uint64_t *first = arch_return_slot(cfa);
    for (uint32_t i = 0; i < stack->depth; i++)
        if (arch_site_at((uintptr_t)&first[stack->slots[i]]) != stack->frames[i])
            return false;
    return true;
}

static __attribute__((noinline)) void unwind(struct throw_stack *stack, const uint64_t *cfa)
{
    int saved_errno = errno;
    ucontext_t context = { 0 };
    struct unwinder unwinder;

    getcontext(&context);
    struct registers registers = arch_registers_of_context(&context);
    bool more = unwinder_start(&unwinder, &registers);
    for (int i = 0; more && i < OWN_FRAMES_MAX && unwinder.sp != (uintptr_t)cfa; i++)
        more = unwinder_step(&unwinder);

    *stack = (struct throw_stack){ .cfa = cfa };
    for (; more && stack->depth < THROW_FRAMES; more = unwinder_step(&unwinder)) {
        uint64_t slot =
            (unwinder_call_slot(&unwinder) - (uintptr_t)arch_return_slot(cfa)) / sizeof *cfa;
        stack->is_under_python = python_is_interpreter(unwinder.address);
        if (slot > UINT32_MAX || stack->is_under_python)
            break;
        stack->slots[stack->depth] = (uint32_t)slot;
        stack->frames[stack->depth++] = unwinder.address;
    }
    errno = saved_errno;
}

const struct throw_stack *throw_stack_find(struct throw_stacks *stacks, const uint64_t *cfa,
                                           const struct throw_stack *kept)
{
    for (unsigned i = 0; i < THROW_STACKS; i++) {
        unsigned index = (stacks->latest + i) % THROW_STACKS;
        if (is_current(&stacks->known[index], cfa)) {
            stacks->latest = index;
            stacks->known[index].is_repeated = true;
            return &stacks->known[index];
        }
    }
    if (unwindings <= 0)
        return NULL;
    unwindings--;
    do
        stacks->latest = stacks->learnt++ % THROW_STACKS;
    while (&stacks->known[stacks->latest] == kept);
    unwind(&stacks->known[stacks->latest], cfa);
    return &stacks->known[stacks->latest];
}
