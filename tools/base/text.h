/* Makes text from a job safe to show. The result is valid UTF-8 on one line: control characters
 * and invalid bytes become "\x1b", "\n" and the like; characters that reorder or hide text become
 * "\u202e". Safe text passes unchanged, so doing it twice is harmless. JSON, HTML and DOT still
 * need their own quoting. */
#ifndef MPIWHY_BASE_TEXT_H
#define MPIWHY_BASE_TEXT_H

#include "base/arena.h"
#include "base/strbuf.h"
#include "format/ascii.h"

#include <stdbool.h>
#include <stddef.h>

void text_add_safe(struct strbuf *out, const char *bytes, size_t length);
char *text_safe(struct arena *arena, const char *text);
bool text_is_safe(const char *bytes, size_t length);

/* For an array of `size` bytes in a record: terminates it, and shortens it if escapes need room. */
void text_make_safe(char *text, size_t size);

/* The number of characters in valid UTF-8. */
size_t text_width(const char *text);

/* Prints "mpiwhy: " and one line of safe text on standard error, in one write. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, as an options_warn_fn. */
void say_warning(const char *message, void *context);

#endif
