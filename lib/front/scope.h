/* Finds MPI's symbols, also when an interpreter has loaded MPI late and locally. */
#ifndef MPIWHY_FRONT_SCOPE_H
#define MPIWHY_FRONT_SCOPE_H

#include <stdbool.h>

/* Looks for the library that defines `name`, one of our exports. False if there is none. */
bool scope_open(const char *name);

/* What `name` would be without this library, or NULL. */
void *scope_function(const char *name);
/* The variable that the program itself uses, which may be a copy of the library's; or NULL. */
void *scope_object(const char *name);

/* A handle for dlsym and dlclose: the object that holds `address` if it sees a definition of `name`
 * besides ours, or else the first that does. NULL if there is none. */
void *scope_defining(const char *name, const void *address);

/* The file that holds `address`, or NULL. */
const char *scope_file(const void *address);

#endif
