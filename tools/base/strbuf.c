#include "base/strbuf.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void strbuf_add_bytes(struct strbuf *buffer, const char *bytes, size_t length)
{
    buffer->text = array_reserve(buffer->text, &buffer->capacity, buffer->length + length + 1, 1);
    memcpy(buffer->text + buffer->length, bytes, length);
    buffer->length += length;
    buffer->text[buffer->length] = '\0';
}

void strbuf_add(struct strbuf *buffer, const char *text)
{
    strbuf_add_bytes(buffer, text, strlen(text));
}

void strbuf_add_char(struct strbuf *buffer, char c)
{
    strbuf_add_bytes(buffer, &c, 1);
}

void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);
    strbuf_add(buffer, text);
    free(text);
}

void strbuf_printf(struct strbuf *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strbuf_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *strbuf_text(const struct strbuf *buffer)
{
    return buffer->text ? buffer->text : "";
}

void strbuf_truncate(struct strbuf *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->text[length] = '\0';
    }
}

char *strbuf_take(struct strbuf *buffer)
{
    char *text = buffer->text ? buffer->text : xstrdup("");
    *buffer = (struct strbuf){ 0 };
    return text;
}

char *strbuf_finish(struct strbuf *buffer, struct arena *arena)
{
    char *text = arena_strdup(arena, strbuf_text(buffer));
    strbuf_free(buffer);
    return text;
}

void strbuf_free(struct strbuf *buffer)
{
    free(buffer->text);
    *buffer = (struct strbuf){ 0 };
}
