/* The latest C++ exceptions of each thread, under the Itanium ABI that all compilers for Linux
 * follow. They are only noted in private memory. */
#ifndef MPIWHY_RUNTIME_CXX_EXCEPTION_H
#define MPIWHY_RUNTIME_CXX_EXCEPTION_H

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/reason.h"

void cxx_exception_start(void);

/* Just before the throw. `find_globals` is __cxa_get_globals, and `cfa` that of the function that
 * the thrower called. Keeps errno. */
void cxx_exception_thrown(void *exception, void *type, void *(*find_globals)(void), void *cfa);

/* From the watchdog, at every tick. */
void cxx_exception_tick(void);

/* The exception that this thread is unwinding or handling, or else the last that it handled unless
 * it handles that one as a matter of routine. With `tid` 0, the gravest of any thread that has not
 * thrown for two ticks. Async-signal-safe. May change errno. */
bool cxx_exception_describe(pid_t tid, struct reason *reason);

#endif
