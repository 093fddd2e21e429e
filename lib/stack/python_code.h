/* Reads a CPython code object, which another thread may be freeing. Async-signal-safe. */
#ifndef MPIWHY_STACK_PYTHON_CODE_H
#define MPIWHY_STACK_PYTHON_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* Where CPython keeps what a stack needs. It has no interface that works without its lock. */
/* Offsets in bytes, on a 64-bit, little-endian processor. */
struct python_layout {
    uint8_t minor;
    bool free_threaded;
    struct {
        uint8_t id, frame;
        int8_t in_cframe; /* -1: `frame` leads straight to the frame */
    } thread;
    struct {
        uint8_t back, code, instruction;
        uint8_t mark; /* is_entry in 3.11, and then owner */
    } frame;
    struct {
        uint8_t file, name, first_line, lines, bytecode;
    } code;
    struct {
        uint8_t ascii, wide; /* where the characters start */
        uint8_t kind_shift;
    } string;
};

enum { PYTHON_THREAD_NEXT = 8, PYTHON_LENGTH_TO_BYTES = 16 };

/* For Py_GetVersion's text. NULL for a version that is not known. */
const struct python_layout *python_layout_for(const char *version);

/* What every object starts with. Its last word is the type, and the word after that a length. */
static inline unsigned python_header_size(const struct python_layout *layout)
{
    return layout->free_threaded ? 32 : 16;
}

struct python_line {
    int line; /* 0 if unknown */
    char function[128];
    char file[512];
};

/* `instruction` is the frame's own word for where it is in `code`. */
bool python_code_line(const struct python_layout *layout, uint64_t code, uint64_t instruction,
                      struct python_line *line);

#endif
