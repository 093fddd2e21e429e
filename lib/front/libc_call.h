/* A call of the C library on a file, as the front shows it to a back end. */
#ifndef MPIWHY_FRONT_LIBC_CALL_H
#define MPIWHY_FRONT_LIBC_CALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Alike ones are neighbours, and are told by their range. */
enum libc_action {
    LIBC_WRITE,       /* `length` of `bytes` */
    LIBC_FLUSH,       /* the same by stdio: it sets errno if it falls short, and drops the rest */
    LIBC_WRITE_PARTS, /* `bytes` is `length` of struct iovec */
    LIBC_COPY,        /* from another file, and by design any part of `length` */
    LIBC_READ,        /* `length` into `bytes` */
    LIBC_READ_ITEMS,  /* an fread that fell short; `flags` is the size of an item */
    LIBC_SEEK,
    LIBC_SYNC,
    LIBC_RESIZE,     /* to `offset` */
    LIBC_RESERVE,    /* `length` at `offset` */
    LIBC_OVER_LIMIT, /* no call of its own: one that has raised SIGXFSZ, and has not returned */
    LIBC_LOCK,
    LIBC_OPEN, /* with `flags`; the result is the descriptor */
    LIBC_CLOSE,
    LIBC_REPLACE, /* the descriptor is about to mean another file */
    LIBC_REMOVE,  /* `path`, from the folder `descriptor` */
    LIBC_RENAME,  /* the same, to `new_path` from `new_folder` */
};

struct libc_call {
    enum libc_action action;
    int descriptor;
    const char *name;
    const void *caller; /* the return address */
    /* Shared, since a larger struct takes far longer to clear. */
    union {
        const void *bytes;
        const char *path;
    };
    union {
        size_t length;
        const char *new_path;
    };
    union {
        int64_t offset;
        int new_folder;
    };
    bool has_offset; /* else it moves the descriptor's own */
    int flags;

    int64_t result;    /* negative for an error, which is in errno */
    uint32_t notes[2]; /* the back end's, from before the call to after it */
};

/* Both are called from any thread or signal handler, and must keep errno. */
struct libc_observer {
    void (*before)(struct libc_call *call);
    void (*after)(struct libc_call *call);
};

/* Shows calls to `observer` from now on, but not those of a forked child. Returns false if stdio's
 * own calls cannot be seen. */
typedef bool libc_observe_fn(const struct libc_observer *observer);

#endif
