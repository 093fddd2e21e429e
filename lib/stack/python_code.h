/* Reads a CPython code object, which another thread may be freeing. Async-signal-safe. */
#ifndef MPIWHY_STACK_PYTHON_CODE_H
#define MPIWHY_STACK_PYTHON_CODE_H

#include <stdbool.h>
#include <stdint.h>

#include "stack/python_layout.h"

struct python_line {
    int line; /* 0 if unknown */
    char function[128];
    char file[512];
};

/* `instruction` is the frame's own word for where it is in `code`. */
bool python_code_line(const struct python_layout *layout, uint64_t code, uint64_t instruction,
                      struct python_line *line);

#endif
