/* The structs of the record are its schema: schema.awk makes the reader's checks and mpiwhy(5) from
 * them. A field is one line, with its description in a comment. BOUND(enum NAME), or BOUND(x) for a
 * CHECK_x of the reader's state_check.c, says what it may hold. An array of char is text. */
#ifndef MPIWHY_FORMAT_STATE_BOUND_H
#define MPIWHY_FORMAT_STATE_BOUND_H

#include <stdint.h>

#define BOUND(...)

#endif
