/* Files and directories whose names come from outside. */
#ifndef MPIWHY_BASE_FILE_H
#define MPIWHY_BASE_FILE_H

#include <sys/stat.h>

/* Opens a regular file for reading, and never blocks on a pipe. Returns -1 with errno set; for
 * anything but a regular file that is EINVAL. */
int file_open(const char *path, struct stat *status);

/* What errno means after file_open. */
const char *file_error(int error);

/* As mkdir -p. Returns 0 or an errno value. */
int file_make_directories(const char *directory);

#endif
