/* Puts the ordinary files that are being written in the record, and with them the extents that
 * another rank's might collide with. Descriptors are those of descriptor_file(). All are
 * async-signal-safe, and may change errno. */
#ifndef MPIWHY_FILES_WRITTEN_H
#define MPIWHY_FILES_WRITTEN_H

#include "front/libc_call.h"

/* When the descriptor is first seen, in the call that opens or writes it. */
void written_begin(const struct libc_call *call, int descriptor);

/* After a write, read or seek that worked. Makes no system call until the process exits. */
void written_note(const struct libc_call *call);

/* The program has taken a lock on some file, which may order its writes as a message would. */
void written_locked(void);

/* Where the program opened it, or first wrote it; 0 if that is not known. Any descriptor will do.
 */
uint64_t written_site(int descriptor);

/* Before the descriptor is closed. */
void written_end(int descriptor);

/* Nothing closes the files that stdio flushes at exit. */
void written_exiting(void);

#endif
