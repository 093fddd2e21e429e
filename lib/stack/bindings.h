/* Which libraries stand between the program and MPI's C interface. */
#ifndef MPIWHY_STACK_BINDINGS_H
#define MPIWHY_STACK_BINDINGS_H

#include <stdatomic.h>
#include <stdint.h>

#include "stack/image.h"

enum binding {
    BINDING_NONE,
    BINDING_COMPILED, /* Fortran's, C++'s, or another PMPI tool: its caller is the program */
    BINDING_SCRIPT,
};

/* A range that covers every binding in this process; empty in a C program. */
struct bindings_range {
    _Atomic uint64_t start;
    _Atomic uint64_t size;
};

extern struct bindings_range bindings_range __attribute__((visibility("hidden")));

static inline bool bindings_may_hold(uint64_t address)
{
    return address - atomic_load_explicit(&bindings_range.start, memory_order_relaxed) <
           atomic_load_explicit(&bindings_range.size, memory_order_relaxed);
}

/* Takes in those that are loaded now. Not for signal handlers. */
void bindings_find(void);

/* Takes in `image` if it is one. Async-signal-safe. */
enum binding bindings_check(const struct image *image);

#endif
