/* Opens and reads files whose names come from outside. */
#ifndef MPIWHY_LOAD_FILE_H
#define MPIWHY_LOAD_FILE_H

#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Opens a regular file for reading, and never blocks on a pipe. Returns -1 with errno set; for
 * anything but a regular file that is EINVAL. `folder` is a descriptor or AT_FDCWD. */
int file_open(int folder, const char *name, struct stat *status);

/* What errno means after file_open or file_read. */
const char *file_error(int error);

/* Reads `size` bytes unless the file ends first. Returns how many, or -1 with errno set. */
ssize_t file_read(int descriptor, void *buffer, size_t size, size_t offset);

#endif
