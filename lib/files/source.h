/* Copies the bytes of a write out of the program's memory. That may be a device's, where a load
 * would fault, so only the kernel touches it. */
#ifndef MPIWHY_FILES_SOURCE_H
#define MPIWHY_FILES_SOURCE_H

#include "files/iocheck.h"

/* `at` counts from the write's first byte. Returns false unless all of them could be had. */
bool source_copy(const struct io_source *source, int64_t at, int64_t length, char *out);

/* A checksum of a write's length and bytes; of a long one, of evenly spread samples. Returns 0 if
 * they cannot be had. */
uint32_t source_checksum(const struct io_source *source, int64_t bytes);

#endif
