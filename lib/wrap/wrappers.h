/* What the generated wrappers are made of. */
#ifndef MPIWHY_WRAP_WRAPPERS_H
#define MPIWHY_WRAP_WRAPPERS_H

#include "wrap/frame.h"
#include "wrap/requests.h"

extern HIDDEN const struct backend_entry wrappers[EXPORT_COUNT];

#define COLD static __attribute__((noinline))

#define DOOR(NAME, Name, parameters, arguments)                                                    \
    static int enter_##NAME##_##Name parameters                                                    \
    {                                                                                              \
        struct door door = { DOOR_##NAME, __builtin_return_address(0), __builtin_dwarf_cfa() };    \
        return wrap_##Name arguments;                                                              \
    }
#define DOORS(Name, parameters, arguments)                                                         \
    DOOR(MPI, Name, parameters, arguments) DOOR(PMPI, Name, parameters, arguments)

#define ENTRY(Name, stand_in)                                                                      \
    {                                                                                              \
        { (mpi_function)enter_MPI_##Name, (mpi_function)enter_PMPI_##Name },                       \
            (mpi_function)(stand_in)                                                               \
    }

#endif
