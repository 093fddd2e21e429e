/* Picks the lines that state an error out of the end of what a program wrote. Async-signal-safe. */
#ifndef MPIWHY_RUNTIME_ERROR_LINES_H
#define MPIWHY_RUNTIME_ERROR_LINES_H

#include <stddef.h>

#include "runtime/reason.h"

/* In the text, before a line that was written after further MPI calls. */
#define ERROR_LINES_LATER '\x01'

enum error_likeness {
    LINE_NOTHING,
    LINE_ORDINARY,  /* the last line, whatever it says */
    LINE_BARE_MARK, /* "ERROR STOP 1", with no reason near it */
    LINE_COMPLAINT, /* "cannot open mesh.dat" */
    LINE_ERROR,     /* "ERROR: Lost atoms" */
};

struct error_lines {
    enum error_likeness likeness;
    unsigned lines_after; /* that are no part of the message */
    unsigned later_writes;
    char text[REASON_TEXT_MAX];   /* the statement, joined into one line and without its frame */
    char detail[REASON_TEXT_MAX]; /* the rest of its paragraph, with " | " between lines */
};

/* Overwrites `text`, which has room for a NUL after `length`. For one thread at a time. */
void error_lines_pick(char *text, size_t length, struct error_lines *picked);

#endif
