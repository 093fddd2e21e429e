/* The call path that led to a call, as an index in the record's tree of paths.
 *
 * A path is unwound at first sight. It is known again by its return addresses, which must lie on
 * the stack where they lay then. Where one differs, its value leads on to the next path to try. */
#ifndef MPIWHY_STACK_PATH_H
#define MPIWHY_STACK_PATH_H

#include <stdint.h>

/* `cfa` is __builtin_dwarf_cfa() of the function that the program called, which is still running.
 * Returns 0 if the path cannot be had. Only a path's first call makes system calls or writes to the
 * log. The thread must be editing the record (record/tables/recorder.h). Keeps errno. */
uint16_t path_of_caller(const void *cfa);

#endif
