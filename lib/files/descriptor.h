/* What the descriptors that the program writes to are. Each is looked at once, when it is opened or
 * first written. Async-signal-safe; may change errno. */
#ifndef MPIWHY_FILES_DESCRIPTOR_H
#define MPIWHY_FILES_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "system/hints.h"

enum { DESCRIPTORS_MAX = 4096, DESCRIPTOR_PATH_MAX = 1024 };

struct descriptor {
    uint32_t serial; /* differs from that of any earlier file with this number */
    bool appends;
    uint64_t device, inode;
    int64_t size;
    char path[DESCRIPTOR_PATH_MAX]; /* absolute; like the rest, as it was when first seen */
};

enum descriptor_kind { DESCRIPTOR_UNKNOWN, DESCRIPTOR_OTHER, DESCRIPTOR_FILE };

extern HIDDEN _Atomic uint8_t descriptor_kinds[DESCRIPTORS_MAX];
extern HIDDEN struct descriptor descriptor_files[DESCRIPTORS_MAX];

/* A number past the table stays unknown. */
static inline enum descriptor_kind descriptor_kind(int number)
{
    return (unsigned)number < DESCRIPTORS_MAX ? descriptor_kinds[number] : DESCRIPTOR_UNKNOWN;
}

/* NULL unless it is a regular file that the program, not its MPI, has opened or written. Makes no
 * system call. Once it is closed, another thread may put another file in its place. */
static inline const struct descriptor *descriptor_file(int number)
{
    return descriptor_kind(number) == DESCRIPTOR_FILE ? &descriptor_files[number] : NULL;
}

/* Asks the system, and keeps nothing. False unless it is a regular file that holds data, as those
 * of /proc and /sys do not. */
bool descriptor_look(int number, struct descriptor *file, struct stat *status);

/* Keeps the answer. Returns the file if it is one, and was not known before. */
const struct descriptor *descriptor_learn(int number);
void descriptor_forget(int number);

#endif
