/* What the descriptors that the program writes to are. Each is looked at once, when it is opened or
 * first written. Async-signal-safe. */
#ifndef MPIWHY_FILES_DESCRIPTOR_H
#define MPIWHY_FILES_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

#include "system/hints.h"

enum { DESCRIPTORS_MAX = 4096, DESCRIPTOR_PATH_MAX = 1024 };

struct descriptor {
    uint32_t serial; /* differs from that of any earlier file with this number */
    uint64_t device, inode;
    char path[DESCRIPTOR_PATH_MAX]; /* absolute, as it was when first seen */
};

/* NULL unless it is a regular file that the program, not its MPI, has opened or written. Makes no
 * system call. Once it is closed, another thread may put another file in its place. */
const struct descriptor *descriptor_file(int number);

/* Looks at it if that has not been done. May change errno. */
void descriptor_learn(int number);
void descriptor_forget(int number);

#endif
