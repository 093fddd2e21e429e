/* What DWARF says of one address: its line, and the calls that were inlined around it. */
#ifndef MPIWHY_LOAD_SYMBOLS_SOURCE_LINES_H
#define MPIWHY_LOAD_SYMBOLS_SOURCE_LINES_H

#include "model/place.h"

#include <elfutils/libdwfl.h>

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

void source_lines_find(Dwfl_Module *module, uint64_t address, struct source_lines *lines);

#endif
