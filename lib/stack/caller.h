/* The user's call site, for the hot path. */
#ifndef MPIWHY_STACK_CALLER_H
#define MPIWHY_STACK_CALLER_H

#include <stdatomic.h>
#include <stdint.h>

/* A range that covers every language binding of MPI in this process; empty in a C program. */
struct caller_range {
    _Atomic uint64_t start;
    _Atomic uint64_t size;
};

extern struct caller_range caller_bindings __attribute__((visibility("hidden")));

/* Finds the bindings and the interpreter. Call once, on entry to MPI_Init, before caller_site(). */
void caller_init(void);

uint64_t caller_site_beyond_bindings(void *return_address, void *cfa);

/* Where the user's code made this call, as a frame of stack.h: past Fortran's bindings, or the line
 * of a Python script. Pass __builtin_return_address(0) and __builtin_dwarf_cfa() of the function
 * that the program called, while it is still running. Only a site's first call makes system calls
 * or writes to the log. Keeps errno. */
static inline uint64_t caller_site(void *return_address, void *cfa)
{
    uint64_t site = (uintptr_t)return_address - 1;
    uint64_t start = atomic_load_explicit(&caller_bindings.start, memory_order_relaxed);
    uint64_t size = atomic_load_explicit(&caller_bindings.size, memory_order_relaxed);

    if (__builtin_expect(site - start >= size, 1))
        return site;
    return caller_site_beyond_bindings(return_address, cfa);
}

#endif
