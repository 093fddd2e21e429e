#include "stack/walk.h"

#include <pthread.h>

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
__attribute__((no_sanitize("address"))) static uint64_t live_word(uint64_t address, uint64_t sp)
{
    bool is_live = address >= sp && address <= own_stack.high - 8 && address % 8 == 0;

    return is_live ? *(const uint64_t *)(uintptr_t)address : 0;
}

/* A function that is making a call. */
struct position {
    uint64_t sp, fp;
    uint64_t slot; /* of that call's return address */
};

/* Moves from a function to its caller. */
static bool step(struct position *at)
{
    struct frame_layout layout = layout_at(arch_site_at(at->slot));
    uint64_t base = layout.base == FRAME_FROM_SP ? at->sp : at->fp, end = base + layout.end;
    bool is_realigned = layout.base == FRAME_REALIGNED;

    if (is_realigned)
        end = live_word(end, at->sp);
    uint64_t saved_fp = (ARCH_HAS_LINK_REGISTER || is_realigned ? base : end) + layout.saved_fp;
    uint64_t slot = ARCH_HAS_LINK_REGISTER ? saved_fp + 8 : end - 8;
    if (layout.base == FRAME_UNKNOWN || !live_word(slot, at->sp))
        return false;
    *at = (struct position){ end, layout.saves_fp ? live_word(saved_fp, at->sp) : at->fp, slot };
    return true;
}

__attribute__((noinline)) size_t walk_stack(const void *cfa, const uint64_t **slots, size_t max)
{
    struct position at = {
        .sp = (uintptr_t)__builtin_dwarf_cfa(),
        .fp = *(const uint64_t *)__builtin_frame_address(0),
        .slot = (uintptr_t)arch_return_slot(__builtin_dwarf_cfa()),
    };
    size_t count = 0;

    if (!own_stack.is_known)
        own_stack = find_own_stack();
    if (at.sp < own_stack.low || at.sp >= own_stack.high)
        return 0;
    while (count < max && step(&at))
        if (count || at.sp == (uintptr_t)cfa)
            slots[count++] = (const uint64_t *)(uintptr_t)at.slot;
    return count;
}
