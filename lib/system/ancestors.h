/* A rank's children inherit the variables by which the launcher told it who it is. */
#ifndef MPIWHY_SYSTEM_ANCESTORS_H
#define MPIWHY_SYSTEM_ANCESTORS_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether that process was started with the rank that this one has. errno is not preserved. */
bool ancestor_has_our_rank(pid_t process);

/* The parent of that process, or -1. errno is not preserved. */
pid_t ancestor_above(pid_t process);

/* The outermost ancestor with our rank that has started MPI, or 0. errno is not preserved. */
pid_t ancestor_in_mpi(void);

#endif
