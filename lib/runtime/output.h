/* Keeps the end of the text that the rank has written, in private memory, in case it fails. */
#ifndef MPIWHY_RUNTIME_OUTPUT_H
#define MPIWHY_RUNTIME_OUTPUT_H

#include <stddef.h>

#include "runtime/error_lines.h"

/* After each write that stored something, by stdio too, on any descriptor; once for each part of a
 * writev. From any thread or signal handler. It makes no system call, but for an error of R's. */
void output_written(int descriptor, const void *bytes, size_t length);

struct output_error {
    struct error_lines lines;
    int descriptor;
    const char *path;     /* NULL for a standard stream */
    uint64_t calls_since; /* at least */
};

/* The lines that are most like an error, of all the rank's streams and their unwritten buffers. For
 * one thread at a time. Async-signal-safe. May change errno. */
void output_find_error(struct output_error *best);

#endif
