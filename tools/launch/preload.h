#ifndef MPIWHY_LAUNCH_PRELOAD_H
#define MPIWHY_LAUNCH_PRELOAD_H

#include "launch/words.h"

#define PRELOAD_NAME "libmpiwhy.so"
#define PRELOAD_FILE "lib/" PRELOAD_NAME

/* Adds the library to this process's LD_PRELOAD, and the names of the variables that it set to
 * `names`, which may be NULL. Says why and returns false if it cannot. */
bool preload_set(struct words *names);

/* How preload_set, which must have succeeded, named the library. */
const char *preload_entry(void);

/* Returns `list`, a value of LD_PRELOAD or NULL, with `wanted` at its end and no other copy of the
 * library. The caller frees the result. */
char *preload_join(const char *list, const char *wanted);

#endif
