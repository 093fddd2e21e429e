/* The exception that ends a Python script. */
#ifndef MPIWHY_RUNTIME_PYTHON_EXCEPTION_H
#define MPIWHY_RUNTIME_PYTHON_EXCEPTION_H

#include <dlfcn.h>
#include <stdbool.h>

#include "runtime/reason.h"

#define PYTHON(type, name, ...) ((type(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))

/* With the interpreter's lock: the exception that is being handled, or else the one that nothing
 * caught. False if there is neither, or if it is SystemExit. May change errno. */
bool python_exception_describe(struct reason *reason);

#endif
