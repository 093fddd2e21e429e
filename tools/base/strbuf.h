/* A string that grows. A zeroed struct is the empty string. */
#ifndef MPIWHY_BASE_STRBUF_H
#define MPIWHY_BASE_STRBUF_H

#include "base/arena.h"

struct strbuf {
    char *text; /* NULL until something is added: read it with strbuf_text */
    size_t length, capacity;
};

void strbuf_add(struct strbuf *buffer, const char *text);
void strbuf_add_bytes(struct strbuf *buffer, const char *bytes, size_t length);
void strbuf_add_char(struct strbuf *buffer, char c);
void strbuf_printf(struct strbuf *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Never NULL; valid until the buffer changes. */
const char *strbuf_text(const struct strbuf *buffer);

/* Shortens the string to at most `length` bytes, and keeps its memory. */
void strbuf_truncate(struct strbuf *buffer, size_t length);

/* These three leave the buffer zeroed. The caller frees what strbuf_take returns. */
char *strbuf_take(struct strbuf *buffer);
char *strbuf_finish(struct strbuf *buffer, struct arena *arena);
void strbuf_free(struct strbuf *buffer);

#endif
