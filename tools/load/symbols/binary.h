/* Finds the executable or library that a rank ran, and its debug information, on this machine.
 * No debuginfod server is ever asked. */
#ifndef MPIWHY_LOAD_SYMBOLS_BINARY_H
#define MPIWHY_LOAD_SYMBOLS_BINARY_H

#include "base/array.h"
#include "model/place.h"

#include <elfutils/libdwfl.h>

struct binary {
    enum place_binary status;
    Dwfl *session;       /* to be ended with dwfl_end */
    Dwfl_Module *module; /* at the addresses that it was linked for; NULL unless BINARY_FOUND */
    const char *image;   /* if not, the container's image that `status` is true of, or NULL */
    bool lacks_unsquashfs;
};

typedef ARRAY(char *) binary_paths;

struct binary_search {
    binary_paths folders, images;
};

/* `build_id` is hexadecimal, or "" when the binary had none. If `path` no longer holds that build,
 * it is looked for in the images, then under its name in the folders, then among the system's debug
 * files. `search` must outlast the result. */
struct binary binary_open(const char *path, const char *build_id,
                          const struct binary_search *search);

/* Whether the address is in one of the linker's stubs, by which code calls into other libraries. */
bool binary_has_stub_at(Dwfl_Module *module, uint64_t address);

enum { SOURCE_FRAMES_MAX = 32 };

/* The strings belong to the module; any may be NULL. */
struct source_frame {
    const char *name, *linkage_name;
    const char *file;
    int line;
};

struct source_lines {
    enum place_language language;
    const char *directory;                         /* where the compiler ran */
    size_t count;                                  /* 0 without debug information */
    struct source_frame frames[SOURCE_FRAMES_MAX]; /* the real function, then those inlined */
};

/* What DWARF says of one address: its line, and the calls that were inlined around it. */
void source_lines_find(Dwfl_Module *module, uint64_t address, struct source_lines *lines);

#endif
