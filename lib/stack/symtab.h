/* Names for addresses, so that a log can be read with no tool. For one thread at a time, and not
 * for signal handlers. May change errno. */
#ifndef MPIWHY_STACK_SYMTAB_H
#define MPIWHY_STACK_SYMTAB_H

#include <stdint.h>

#include "format/textbuf.h"

/* Appends "solve+0x3c", or else "libfoo.so+0x11c9", for a frame of stack.h; for a script,
 * "solve@main.py:12". A file that has changed since it was loaded gives no names. */
void symtab_describe(uint64_t address, struct textbuf *text);

#endif
