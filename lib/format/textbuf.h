/* Builds a string in the caller's buffer where snprintf is not allowed: in signal handlers.
 * The string is always terminated; what does not fit is dropped and sets `cut`. */
#ifndef MPIWHY_FORMAT_TEXTBUF_H
#define MPIWHY_FORMAT_TEXTBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TEXTBUF_NUMBER_MAX = 24 }; /* any 64-bit number with a short prefix */

struct textbuf {
    char *bytes;
    size_t size;
    size_t length;
    bool cut;
};

struct textbuf textbuf_on(char *buffer, size_t size);
void textbuf_add(struct textbuf *text, const char *string);
void textbuf_add_n(struct textbuf *text, const char *bytes, size_t length);
void textbuf_add_int(struct textbuf *text, int64_t value);
/* In base 10 or 16, with zeros in front up to `width` digits. */
void textbuf_add_digits(struct textbuf *text, uint64_t value, unsigned base, unsigned width);

/* Fills all `size` bytes of `field`. A path that is too long keeps its end, after "...". */
void file_path_store(char *field, size_t size, const char *path);

#endif
