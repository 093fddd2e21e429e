/* The latest read that met the end of a file. Nearly all are meant to, so one is logged only if the
 * rank fails right after it. All are async-signal-safe, and may change errno. */
#ifndef MPIWHY_FILES_LAST_READ_H
#define MPIWHY_FILES_LAST_READ_H

#include "front/libc_call.h"

/* Both are for a read that gave less than was asked. It is exact if the program, and not a buffer,
 * seems to have chosen its length; only then does it cost system calls. */
bool last_read_is_exact(const struct libc_call *call);
void last_read_note(const struct libc_call *call);
void last_read_closing(int descriptor);
void last_read_log(void);

#endif
