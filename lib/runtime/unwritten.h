/* Text that the program has printed, and that still lies in a buffer of C's stdio or of gfortran's
 * run-time. It is read in place, with no lock, and nothing is flushed. May change errno. */
#ifndef MPIWHY_RUNTIME_UNWRITTEN_H
#define MPIWHY_RUNTIME_UNWRITTEN_H

#include <stddef.h>
#include <stdint.h>

enum { UNWRITTEN_MAX = 32 };

struct unwritten {
    int descriptor;
    uint64_t address; /* for peek */
    size_t length;
};

/* Not in a signal handler. */
void unwritten_prepare(void);

/* Returns how many buffers hold something. Async-signal-safe. */
size_t unwritten_find(struct unwritten found[UNWRITTEN_MAX]);

#endif
