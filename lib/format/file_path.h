/* Paths, as the records keep them. Async-signal-safe. */
#ifndef MPIWHY_FORMAT_FILE_PATH_H
#define MPIWHY_FORMAT_FILE_PATH_H

#include <stddef.h>

/* Fills all `size` bytes of `field`. A path that is too long keeps its end, after "...". */
void file_path_store(char *field, size_t size, const char *path);

#endif
