/* The user's call site, for the hot path. */
#ifndef MPIWHY_STACK_CALLER_H
#define MPIWHY_STACK_CALLER_H

#include <stdint.h>

#include "stack/bindings.h"

/* Finds the bindings and the interpreter. Call once, on entry to MPI_Init, before caller_site(). */
void caller_init(void);

enum { CALLER_SHORTCUTS = 1024, CALLER_SIZE_BITS = 16 };

/* By a site's low bits: that site in a binding, and below it the fixed size of its frame. */
extern _Atomic uint64_t caller_shortcuts[CALLER_SHORTCUTS] __attribute__((visibility("hidden")));

uint64_t caller_site_slowly(uint64_t site, uint64_t sp);

/* The caller's site, read from the end of a frame. ASan has no say in other functions' frames. */
__attribute__((no_sanitize("address"))) static inline uint64_t caller_before(uint64_t frame_end)
{
    return ((const uint64_t *)(uintptr_t)frame_end)[-1] - 1;
}

/* Goes past the frames of bindings whose size is known. False if it is still in a binding. */
static inline bool caller_take_shortcuts(uint64_t *site, uint64_t *sp)
{
    while (__builtin_expect(bindings_may_hold(*site), 0)) {
        uint64_t shortcut =
            atomic_load_explicit(&caller_shortcuts[*site % CALLER_SHORTCUTS], memory_order_relaxed);

        if (__builtin_expect(shortcut >> CALLER_SIZE_BITS != *site, 0))
            return false;
        *sp += (uint16_t)shortcut;
        *site = caller_before(*sp);
    }
    return true;
}

/* Where the user's code made this call, as a frame of stack.h: past Fortran's bindings, or the line
 * of a script. Pass __builtin_return_address(0) and __builtin_dwarf_cfa() of the function
 * that the program called, while it is still running. Only a site's first call makes system calls
 * or writes to the log. Keeps errno. */
static inline uint64_t caller_site(void *return_address, void *cfa)
{
    uint64_t site = (uintptr_t)return_address - 1;
    uint64_t sp = (uintptr_t)cfa;

    return caller_take_shortcuts(&site, &sp) ? site : caller_site_slowly(site, sp);
}

#endif
