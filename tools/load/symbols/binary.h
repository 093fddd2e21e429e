/* Finds the executable or library that a rank ran, and its debug information, on this machine.
 * No debuginfod server is ever asked. */
#ifndef MPIWHY_LOAD_SYMBOLS_BINARY_H
#define MPIWHY_LOAD_SYMBOLS_BINARY_H

#include "model/place.h"

#include <elfutils/libdwfl.h>

struct binary {
    enum place_binary status;
    Dwfl *session;       /* to be ended with dwfl_end */
    Dwfl_Module *module; /* at the addresses that it was linked for; NULL unless BINARY_FOUND */
};

/* `build_id` is hexadecimal, or "" when the binary had none. If `path` no longer holds that build,
 * it is looked for under its name in `folders`, then among the system's debug files. */
struct binary binary_open(const char *path, const char *build_id, char *const *folders,
                          size_t folder_count);

#endif
