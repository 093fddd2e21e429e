#include "format/textbuf.h"

#include <string.h>

struct textbuf textbuf_on(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct textbuf){ .bytes = buffer, .size = size };
}

void textbuf_add(struct textbuf *text, const char *string)
{
    textbuf_add_n(text, string, strlen(string));
}

void textbuf_add_n(struct textbuf *text, const char *bytes, size_t length)
{
    size_t room = text->size - 1 - text->length;
    if (length > room) {
        length = room;
        text->cut = true;
    }
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void textbuf_add_int(struct textbuf *text, int64_t value)
{
    if (value < 0)
        textbuf_add(text, "-");
    textbuf_add_digits(text, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 10, 1);
}

void textbuf_add_digits(struct textbuf *text, uint64_t value, unsigned base, unsigned width)
{
    char digits[TEXTBUF_NUMBER_MAX];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
        value /= base;
    } while ((value || count < width) && count < sizeof digits);
    textbuf_add_n(text, digits + sizeof digits - count, count);
}

void file_path_store(char *field, size_t size, const char *path)
{
    size_t length = strlen(path);
    size_t kept = length < size ? length : size - 1;

    memcpy(field, path + length - kept, kept);
    memset(field + kept, 0, size - kept);
    if (kept < length)
        memset(field, '.', strlen("..."));
}
