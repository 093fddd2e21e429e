/* Whether the preload can reach a program's MPI calls, judged from its file. */
#ifndef MPIWHY_LAUNCH_PROGRAM_H
#define MPIWHY_LAUNCH_PROGRAM_H

#include "launch/words.h"

enum program_kind {
    PROGRAM_NOT_FOUND,
    PROGRAM_SCRIPT,
    PROGRAM_NO_MPI,       /* none is linked; it may load one later */
    PROGRAM_UNRECORDABLE, /* `obstacle` says why */
    PROGRAM_LINKS_MPI,
};

struct program {
    enum program_kind kind;
    struct words mpi_libraries; /* paths */
    bool has_recorder;          /* linked in */
    bool calls_init;            /* the file itself refers to MPI_Init or one of its kin */
    /* Why it cannot be recorded, to follow its name, and what to do about that; or NULLs. */
    const char *obstacle, *remedy;
};

/* `name` is looked up as a launcher would. The program is not run, but ldd is. */
struct program program_inspect(const char *name);

/* "openmpi" or "mpich", as in the names of back ends; NULL for any other. */
const char *mpi_library_family(const char *path);

#endif
