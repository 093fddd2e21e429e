#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Returns the length of the character at `bytes`, or 0 if it is not valid UTF-8. */
static size_t decode(const char *bytes, size_t left, uint32_t *code)
{
    static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    unsigned char lead = (unsigned char)bytes[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    size_t length = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    if (lead < 0xc0 || lead >= 0xf8 || length > left)
        return 0;
    *code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(bytes[i]))
            return 0;
        *code = *code << 6 | ((unsigned char)bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < lowest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_harmless(uint32_t code)
{
    static const uint32_t harmful[][2] = {
        { 0x00, 0x1f },       /* controls */
        { 0x7f, 0x9f },       /* delete, and more controls */
        { 0x061c, 0x061c },   /* direction mark */
        { 0x200b, 0x200b },   /* zero-width space */
        { 0x200e, 0x200f },   /* direction marks */
        { 0x2028, 0x202e },   /* line breaks, direction overrides */
        { 0x2060, 0x206f },   /* invisible operators, direction isolates */
        { 0xfeff, 0xfeff },   /* byte order mark */
        { 0xfff9, 0xfffb },   /* annotations */
        { 0xfffe, 0xffff },   /* not allowed in XML */
        { 0xe0000, 0xe007f }, /* invisible tags */
    };
    for (size_t i = 0; i < COUNT_OF(harmful) && code >= harmful[i][0]; i++)
        if (code <= harmful[i][1])
            return false;
    return true;
}

static size_t safe_prefix(const char *bytes, size_t length)
{
    size_t at = 0;
    while (at < length) {
        uint32_t code = (unsigned char)bytes[at];
        bool plain = code >= ' ' && code <= '~';
        size_t size = plain ? 1 : decode(bytes + at, length - at, &code);
        if (!plain && (!size || !is_harmless(code)))
            break;
        at += size;
    }
    return at;
}

/* Returns how many bytes the escape stands for. */
static size_t add_escape(struct strbuf *out, const char *bytes, size_t left)
{
    uint32_t code = 0;
    size_t size = decode(bytes, left, &code);
    if (size > 1) {
        strbuf_printf(out, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
        return size;
    }
    if (*bytes == '\n')
        strbuf_add(out, "\\n");
    else if (*bytes == '\t')
        strbuf_add(out, "\\t");
    else
        strbuf_printf(out, "\\x%02x", (unsigned char)*bytes);
    return 1;
}

void text_add_safe(struct strbuf *out, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        size_t safe = safe_prefix(bytes + at, length - at);
        strbuf_add_bytes(out, bytes + at, safe);
        at += safe;
        if (at < length)
            at += add_escape(out, bytes + at, length - at);
    }
}

char *text_safe(struct arena *arena, const char *text)
{
    struct strbuf out = { 0 };
    text_add_safe(&out, text, strlen(text));
    return strbuf_finish(&out, arena);
}

bool text_is_safe(const char *bytes, size_t length)
{
    return safe_prefix(bytes, length) == length;
}

void text_make_safe(char *text, size_t size)
{
    text[size - 1] = '\0';
    if (text_is_safe(text, strlen(text)))
        return;
    struct strbuf safe = { 0 };
    text_add_safe(&safe, text, strlen(text));
    size_t length = safe_prefix(safe.text, safe.length < size ? safe.length : size - 1);
    memcpy(text, safe.text, length);
    text[length] = '\0';
    strbuf_free(&safe);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += !is_continuation(*text);
    return width;
}

void say(const char *format, ...)
{
    struct arena arena = { 0 };
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    fputs(arena_printf(&arena, "mpiwhy: %s\n", text_safe(&arena, message)), stderr);
    arena_free(&arena);
}

void say_warning(const char *message, void *context)
{
    (void)context;
    say("%s", message);
}
