/* What a shared library or an executable is, judged by its name. Async-signal-safe. */
#ifndef MPIWHY_FORMAT_LIBRARIES_H
#define MPIWHY_FORMAT_LIBRARIES_H

#include <stdbool.h>

/* One bit each, so that a test can name several. */
enum library_role {
    LIBRARY_OTHER = 0,
    LIBRARY_MPIWHY = 1 << 0,
    LIBRARY_MPI = 1 << 1,            /* holds an MPI's C interface */
    LIBRARY_MPI_ABI = 1 << 2,        /* the same in the standard ABI */
    LIBRARY_BINDING = 1 << 3,        /* Fortran's or C++'s: its caller is the program */
    LIBRARY_SCRIPT_BINDING = 1 << 4, /* for Python or R */
    LIBRARY_COMPONENT = 1 << 5,      /* a part of an MPI that may itself call MPI */
    LIBRARY_TRANSPORT = 1 << 6,      /* works for MPI, with threads and signal handlers */
    LIBRARY_NEAR_MPI = 1 << 7,       /* shown as MPI's in stacks, but may run the program's code */
    LIBRARY_LIBC = 1 << 8,           /* a thread starts in it */
    LIBRARY_LANGUAGE = 1 << 9,       /* its signal handlers only set a flag or end the process */
    LIBRARY_SYSTEM = 1 << 10,        /* anything else that is not the user's */

    LIBRARIES_WITH_MPI = LIBRARY_MPI | LIBRARY_MPI_ABI,
    LIBRARIES_INSIDE_MPI = LIBRARIES_WITH_MPI | LIBRARY_COMPONENT | LIBRARY_TRANSPORT,
};

enum library_role library_role(const char *path);

/* An OpenMP run-time, a BLAS or the like, whose threads work only when another thread tells them
 * to. */
bool library_has_pool(const char *path);

/* A library of files that removes one, or cuts it back, by itself after a write has failed. */
bool library_undoes_writes(const char *path);

/* Whether one of the blank-separated patterns fits. `*` stands for any text, and a pattern without
 * a slash is for the base name. */
bool library_name_matches(const char *patterns, const char *path);

#endif
