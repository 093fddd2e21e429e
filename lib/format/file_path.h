/* Paths, as the records keep them and as libraries are known by them. Async-signal-safe. */
#ifndef MPIWHY_FORMAT_FILE_PATH_H
#define MPIWHY_FORMAT_FILE_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* Fills all `size` bytes of `field`. A path that is too long keeps its end, after "...". */
void file_path_store(char *field, size_t size, const char *path);

/* Whether the part after the last slash starts with one of `prefixes`, which end with NULL. */
bool file_path_is_named(const char *path, const char *const *prefixes);

#endif
