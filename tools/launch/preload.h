#ifndef MPIWHY_LAUNCH_PRELOAD_H
#define MPIWHY_LAUNCH_PRELOAD_H

#include "launch/words.h"

#define PRELOAD_NAME "libmpiwhy.so"
#define PRELOAD_FILE "lib/" PRELOAD_NAME

/* Sets a variable of this process, and adds its name to `names`. */
void variable_set(struct words *names, const char *name, const char *value);

/* Adds the library to this process's LD_PRELOAD. Says why and returns false if it cannot. */
bool preload_set(struct words *names);

/* How preload_set, which must have succeeded, named the library. */
const char *preload_entry(void);

/* `list`, a value of LD_PRELOAD, with `wanted` at its end and no other copy of the library. */
const char *preload_join(const char *list, const char *wanted);

#endif
