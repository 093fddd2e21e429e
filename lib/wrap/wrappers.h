/* What the generated wrappers are made of. */
#ifndef MPIWHY_WRAP_WRAPPERS_H
#define MPIWHY_WRAP_WRAPPERS_H

#include "wrap/frame.h"
#include "wrap/requests.h"

extern HIDDEN const struct backend_entry wrappers[EXPORT_COUNT];

/* A hot call is compiled whole into each of its doors. The others share their code. */
#define HOT_WRAPPER static inline
#define HOT_DOOR static FLAT
#define COLD_WRAPPER static __attribute__((noinline, cold))
#define COLD_DOOR static __attribute__((cold))

#define DOOR(HEAT, NAME, Name, parameters, arguments)                                              \
    HEAT##_DOOR int enter_##NAME##_##Name parameters                                               \
    {                                                                                              \
        struct door door = { DOOR_##NAME, __builtin_return_address(0), __builtin_dwarf_cfa() };    \
        return wrap_##Name arguments;                                                              \
    }
#define DOORS(HEAT, Name, parameters, arguments)                                                   \
    DOOR(HEAT, MPI, Name, parameters, arguments) DOOR(HEAT, PMPI, Name, parameters, arguments)

#define ENTRY(Name, stand_in)                                                                      \
    {                                                                                              \
        { (mpi_function)enter_MPI_##Name, (mpi_function)enter_PMPI_##Name },                       \
            (mpi_function)(stand_in)                                                               \
    }

#endif
