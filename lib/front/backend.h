/* What the front and a back end tell each other. It names no type of any MPI. */
#ifndef MPIWHY_FRONT_BACKEND_H
#define MPIWHY_FRONT_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#include "export_list.h"
#include "front/libc_call.h"
#include "front/signals.h"

#define EXPORT_NUMBER(Name, parameters) EXPORT_##Name,
enum export_id { EXPORT_LIST(EXPORT_NUMBER) EXPORT_COUNT };
#undef EXPORT_NUMBER

/* A call comes in as MPI_X or as PMPI_X, and goes on by the same name, so that another profiling
 * tool works on either side of this one. */
enum name_prefix { PREFIX_MPI, PREFIX_PMPI, PREFIX_COUNT };

typedef void (*mpi_function)(void);

struct backend_host {
    /* What each name would mean without this library; NULL where the MPI lacks the call. */
    mpi_function next[EXPORT_COUNT][PREFIX_COUNT];
    /* Likewise for any other function. */
    void *(*find_function)(const char *name);
    void *(*find_object)(const char *name);
    const char *mpi_path;
    const struct front_signals *signals;
    libc_observe_fn *observe_libc;
};

struct backend_entry {
    mpi_function entry_points[PREFIX_COUNT];
    mpi_function stand_in; /* for when the MPI lacks the call; may be NULL */
};

enum { EARLY_OUTPUT_BYTES = 2048 };

/* The end of what went to standard output and standard error. */
struct early_output {
    char text[2][EARLY_OUTPUT_BYTES];
    size_t length[2];
};

struct backend {
    const struct backend_entry *entries; /* by export */
    mpi_function unsupported;            /* for a lacking call that has no stand-in */
    void (*exiting)(int status);
    /* Before MPI_Init, in a copy of the process that ends when this returns. For an exit the signal
     * is 0, and the status is in si_status. */
    void (*ended_early)(const struct signal_seen *seen, const struct early_output *output);
    void (*jumping)(uintptr_t stack_pointer); /* by longjmp, to there */
    /* `find_globals` is __cxa_get_globals, and `cfa` that of the function that the thrower called.
     */
    void (*throwing)(void *exception, void *type, void *(*find_globals)(void), void *cfa);
    void (*allocated)(size_t refused_bytes); /* after a large allocation; 0 if it succeeded */
    void (*set_phase)(const char *name, long long step);
    double (*set_timeout)(double seconds);
    void (*write_stacks)(const char *reason);
};

/* A back end's one export. It returns NULL if it cannot work with this front or this MPI. `host`
 * lasts as long as the process. */
#define BACKEND_OPEN "mpiwhy_backend_open"
typedef const struct backend *backend_open_fn(const char *version, uint32_t export_count,
                                              const struct backend_host *host);

#endif
