/* Whether the preload can reach a program's MPI calls, judged from its file. */
#ifndef MPIWHY_LAUNCH_PROGRAM_H
#define MPIWHY_LAUNCH_PROGRAM_H

#include "launch/words.h"

#include <stdbool.h>

enum program_kind {
    PROGRAM_NOT_FOUND,
    PROGRAM_SCRIPT,
    PROGRAM_FOREIGN,    /* for another processor or word size */
    PROGRAM_STATIC,     /* it has no dynamic loader */
    PROGRAM_PRIVILEGED, /* the loader ignores LD_PRELOAD for it */
    PROGRAM_MISSING_LIBRARY,
    PROGRAM_STATIC_MPI,
    PROGRAM_NO_MPI, /* none is linked; it may load one later */
    PROGRAM_LINKS_MPI,
};

struct program {
    enum program_kind kind;
    char *path;                 /* NULL if not found */
    struct words mpi_libraries; /* paths */
    char *missing_library;      /* the first one; or NULL */
    bool calls_init;            /* the file itself refers to MPI_Init or one of its kin */
};

/* `name` is looked up as a launcher would. The program is not run, but ldd is. */
struct program program_inspect(const char *name);
void program_free(struct program *program);

/* Why it cannot be recorded and what to do about that; NULLs if nothing stands in the way. */
struct obstacle {
    char *reason, *remedy;
};

struct obstacle program_obstacle(const struct program *program, const char *name);
void obstacle_free(struct obstacle *obstacle);

/* Whether a file of this name holds an MPI's C interface. */
bool is_mpi_library(const char *path);

/* "openmpi" or "mpich", as in the names of back ends; NULL for any other. */
const char *mpi_library_family(const char *path);

#endif
