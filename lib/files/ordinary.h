/* Judges what the program does to files through the C library. A write that goes well costs no
 * system call, unless it is the first through a descriptor whose opening was not seen.
 * All are async-signal-safe, and may change errno. */
#ifndef MPIWHY_FILES_ORDINARY_H
#define MPIWHY_FILES_ORDINARY_H

#include "front/libc_call.h"
#include "front/signals.h"

/* After iocheck_init. Until then, descriptors are only followed. */
void ordinary_start(void);

/* `is_mpis`: the call comes from inside an MPI call. `error` is errno as the call left it. The
 * first keeps errno. */
void ordinary_before(struct libc_call *call, bool is_mpis);
void ordinary_after(const struct libc_call *call, bool is_mpis, int error);

/* For SIGXFSZ and SIGBUS, logs the file and the reason. */
void ordinary_signalled(const struct signal_seen *seen);

/* The rank is about to end. After an exit, its files may still be flushed. */
void ordinary_exiting(void);
void ordinary_failing(void);

#endif
