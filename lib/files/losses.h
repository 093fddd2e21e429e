/* Ordinary files that a call has failed on, until the program has dealt with that. Each event about
 * one replaces the earlier ones. All are async-signal-safe, and may change errno. */
#ifndef MPIWHY_FILES_LOSSES_H
#define MPIWHY_FILES_LOSSES_H

#include <stdatomic.h>

#include "files/descriptor.h"
#include "front/libc_call.h"

extern HIDDEN atomic_uint losses_count;

/* Whether the descriptor may be of such a file. Makes no system call. */
bool losses_concern(int descriptor);

/* After a call that has failed with `error`, has fallen short, or is on such a file. */
void losses_judge(const struct libc_call *call, int error);

/* `file` is what the descriptor was; `error` is 0 if it closed well. */
void losses_closed(const struct libc_call *call, const struct descriptor *file, int error);

/* After an open has found or left the file empty. */
void losses_emptied(int descriptor);

/* Around the removal or renaming of any file, while there are losses. */
void losses_before_move(struct libc_call *call);
void losses_after_move(const struct libc_call *call, int error);

/* The program has had its chance: logs what was held back, and says what is lost. If `for_good`, so
 * does every later failure. */
void losses_settle(bool for_good);

#endif
