/* What the rank writes. */
#ifndef MPIWHY_RUNTIME_OUTPUT_H
#define MPIWHY_RUNTIME_OUTPUT_H

#include <stddef.h>

/* After each write that stored something, by stdio too, on any descriptor; once for each part of a
 * writev. From any thread or signal handler, between the start of MPI_Init and the process's last
 * flush, but not in a forked child. files/descriptor.h tells what the descriptor is. It may change
 * errno, and must make no system call. */
void output_written(int descriptor, const void *bytes, size_t length);

#endif
