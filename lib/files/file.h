/* What the parts of lib/iocheck keep about an open file. Whoever has one holds its lock. */
#ifndef MPIWHY_FILES_FILE_H
#define MPIWHY_FILES_FILE_H

#include <pthread.h>

#include "files/extents.h"
#include "files/iocheck.h"
#include "files/report.h"
#include "files/storage.h"

/* The write that reached furthest. */
struct furthest_write {
    struct io_access access;
    int64_t first, end; /* `end` is 0 if there is none */
    bool sparse;
};

/* The latest failed write, and the attempts to finish it, which must start again by `resume`. */
struct unfinished_write {
    int64_t first, resume, end; /* `end` is 0 if there is none */
};

/* What every write touches comes first. */
struct iocheck_file {
    bool locks;
    bool wrote_collectively;
    bool writable, temporary, atomic;
    struct io_view view;
    struct unfinished_write unfinished;
    struct furthest_write furthest;
    struct extents extents;
    pthread_mutex_t lock;
    struct storage storage;
    int64_t known_size;        /* when last looked at; -1 if it never could be */
    int64_t closing_size;      /* just before the close */
    int64_t reported_size;     /* the last size that was found too small, or -1 */
    struct readback *readback; /* NULL until something is read back */
    struct reporter reporter;
};

static inline void file_lock(struct iocheck_file *file)
{
    if (file->locks)
        pthread_mutex_lock(&file->lock);
}

static inline void file_unlock(struct iocheck_file *file)
{
    if (file->locks)
        pthread_mutex_unlock(&file->lock);
}

#endif
