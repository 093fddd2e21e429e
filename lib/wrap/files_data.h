/* The bytes that a write takes from the program's memory, for reading back. */
#ifndef MPIWHY_WRAP_FILES_DATA_H
#define MPIWHY_WRAP_FILES_DATA_H

#include "iocheck/iocheck.h"
#include "wrap/library.h"

struct file_buffer {
    const char *start;
    int64_t count;
    MPI_Datatype type;
    int64_t size;   /* of one element */
    uint8_t code;   /* of format/names.h */
    bool type_held; /* `type` is our own copy */
};

/* Whether a type's data fills its whole extent, from 0. */
bool file_type_is_dense(MPI_Datatype type);

/* Keeps the type usable after the program has freed it. */
void file_buffer_hold(struct file_buffer *buffer);
void file_buffer_release(struct file_buffer *buffer);

/* Set `buffer`, which may be NULL, and zero the rest. Elements with gaps are packed, a few at a
 * time; one of more than FILE_PACKED_MAX bytes cannot be had. */
struct file_data {
    const struct file_buffer *buffer;
    char *packed;       /* to be freed */
    int64_t first, end; /* the bytes in `packed` */
};

enum { FILE_PACKED_MAX = 64 << 20 };

/* For struct io_data, with a struct file_data as its context. */
const char *file_data_get(void *context, int64_t from, int64_t *length);

#endif
