/* The user's call site, for the hot path. */
#ifndef MPIWHY_STACK_CALLER_H
#define MPIWHY_STACK_CALLER_H

#include <stdint.h>

#include "stack/bindings.h"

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

    if (__builtin_expect(!bindings_may_hold(site), 1))
        return site;
    return caller_site_beyond_bindings(return_address, cfa);
}

#endif
