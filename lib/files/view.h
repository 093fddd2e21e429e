/* Where the bytes of an access lie in the file. `at` counts bytes from the access's start. */
#ifndef MPIWHY_FILES_VIEW_H
#define MPIWHY_FILES_VIEW_H

#include "files/iocheck.h"

struct placement {
    const struct io_view *view;
    int64_t position;
    int64_t bytes;
    int64_t first, end; /* of the whole access; both -1 if it cannot be placed */
};

struct placement view_place(const struct io_view *view, const struct io_access *access);

/* The rest need an access that could be placed. */

static inline bool view_is_sparse(const struct placement *placed)
{
    return placed->end - placed->first > placed->bytes;
}

/* The absolute offset of one byte. */
int64_t view_offset(const struct placement *placed, int64_t at);

/* How many bytes of the access lie before this absolute offset. */
int64_t view_bytes_before(const struct placement *placed, int64_t offset);

/* As view_offset, and how many bytes of the view lie side by side from there, at least. */
int64_t view_locate(const struct placement *placed, int64_t at, int64_t *run);

#endif
