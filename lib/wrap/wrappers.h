/* What the generated wrappers are made of. */
#ifndef MPIWHY_WRAP_WRAPPERS_H
#define MPIWHY_WRAP_WRAPPERS_H

#include "wrap/checks.h"
#include "wrap/quick_wait.h"

extern HIDDEN const struct backend_entry wrappers[EXPORT_COUNT];

/* A hot call's hooks are compiled into its wrapper. The others share their code. */
#define HOT_WRAPPER static __attribute__((noinline)) FLAT
#define COLD_WRAPPER static __attribute__((noinline, cold))

#define ENTRY_POINT(NAME, Name, parameters, call)                                                  \
    static FLAT int enter_##NAME##_##Name parameters                                               \
    {                                                                                              \
        struct entry_point entry_point = { PREFIX_##NAME, __builtin_return_address(0),             \
                                           __builtin_dwarf_cfa() };                                \
        return call;                                                                               \
    }
#define ENTRY_POINTS(Name, parameters, call)                                                       \
    ENTRY_POINT(MPI, Name, parameters, call) ENTRY_POINT(PMPI, Name, parameters, call)

#define ENTRY(Name, stand_in)                                                                      \
    {                                                                                              \
        { (mpi_function)enter_MPI_##Name, (mpi_function)enter_PMPI_##Name },                       \
            (mpi_function)(stand_in)                                                               \
    }

#endif
