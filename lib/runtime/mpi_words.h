/* Keeps what the MPI library and its transports say during the current call, and logs it if the
 * rank fails or waits there. Async-signal-safe, from any thread; errno is not preserved. */
#ifndef MPIWHY_RUNTIME_MPI_WORDS_H
#define MPIWHY_RUNTIME_MPI_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Without it nothing is ever logged. */
void mpi_words_start(void);

/* After each write that stored something, or each part of a writev. A launcher may kill a rank
 * before it can exit, so words that announce a failure are logged at once: then it returns true. */
bool mpi_words_written(int descriptor, const void *bytes, size_t length);

/* Logs them if there are new ones, or an empty text to take back those of an earlier call. With
 * `only_complaint`, only new ones that tell of an error. */
void mpi_words_log(bool only_complaint);

/* Whether this thread, or the one that started MPI, is in an MPI call. */
bool mpi_words_call_is_open(void);

#endif
