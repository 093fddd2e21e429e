#include "stack/walk.h"

#include <pthread.h>

#include "stack/caller.h"
#include "stack/index.h"
#include "stack/unwinder.h"

static struct index layouts;

static _Thread_local struct bounds {
    uint64_t low, high;
    bool is_known;
} own_stack __attribute__((tls_model("initial-exec")));

static struct bounds find_own_stack(void)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;

    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (struct bounds){ (uintptr_t)low, (uintptr_t)low + size, true };
}

static struct frame_layout layout_at(uint64_t address)
{
    uint64_t key = memo_mix(0, address);
    const uint64_t *known = index_find(&layouts, key);
    union {
        struct frame_layout layout;
        uint64_t word;
    } packed = { .word = known ? *known : 0 };

    if (!known && !index_is_full(&layouts)) {
        packed.layout = unwinder_frame_layout(address);
        index_add(&layouts, key, packed.word);
    }
    return packed.layout;
}

/* The word at `address` if that is in a frame that still lives, or else 0. */
static uint64_t live_word(uint64_t address, uint64_t sp)
{
    bool is_live = address >= sp && address <= own_stack.high - 8 && address % 8 == 0;

    return is_live ? caller_before(address + 8) + 1 : 0;
}

/* Moves from a function's registers to its caller's. */
static bool step(uint64_t *sp, uint64_t *fp)
{
    struct frame_layout layout = layout_at(caller_before(*sp));
    uint64_t end = (layout.base == FRAME_FROM_SP ? *sp : *fp) + layout.end;
    bool is_realigned = layout.base == FRAME_REALIGNED;

    if (is_realigned)
        end = live_word(end, *sp);
    if (layout.base == FRAME_UNKNOWN || !live_word(end - 8, *sp))
        return false;
    if (layout.saves_fp)
        *fp = live_word((is_realigned ? *fp : end) + layout.saved_fp, *sp);
    *sp = end;
    return true;
}

__attribute__((noinline)) size_t walk_stack(const void *cfa, const uint64_t **slots, size_t max)
{
    uint64_t sp = (uintptr_t)__builtin_dwarf_cfa();
    uint64_t fp = *(const uint64_t *)__builtin_frame_address(0);
    size_t count = 0;

    if (!own_stack.is_known)
        own_stack = find_own_stack();
    if (sp < own_stack.low || sp >= own_stack.high)
        return 0;
    while (count < max && step(&sp, &fp))
        if (count || sp == (uintptr_t)cfa)
            slots[count++] = (const uint64_t *)(uintptr_t)sp - 1;
    return count;
}
