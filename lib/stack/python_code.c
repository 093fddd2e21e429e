#include "stack/python_code.h"

#include <stdlib.h>
#include <string.h>

#include "format/textbuf.h"
#include "stack/peek.h"

enum { LINE_TABLE_MAX = 16 << 20 };

/* From each version's headers. `make check-pythons` tries them on real interpreters. */
static const struct python_layout layouts[] = {
    { 6, false, { 152, 24, -1 }, { 24, 32, 120, 0 }, { 96, 104, 36, 112, 0 }, { 48, 72, 2 } },
    { 7, false, { 176, 24, -1 }, { 24, 32, 104, 0 }, { 96, 104, 36, 112, 0 }, { 48, 72, 2 } },
    { 8, false, { 176, 24, -1 }, { 24, 32, 104, 0 }, { 104, 112, 40, 120, 0 }, { 48, 72, 2 } },
    { 9, false, { 176, 24, -1 }, { 24, 32, 104, 0 }, { 104, 112, 40, 120, 0 }, { 48, 72, 2 } },
    { 10, false, { 176, 24, -1 }, { 24, 32, 96, 0 }, { 104, 112, 40, 120, 0 }, { 48, 72, 2 } },
    { 11, false, { 152, 56, 8 }, { 48, 32, 56, 68 }, { 112, 120, 72, 136, 184 }, { 48, 72, 2 } },
    { 12, false, { 136, 56, 0 }, { 8, 0, 56, 70 }, { 112, 120, 68, 136, 192 }, { 40, 56, 2 } },
    { 13, false, { 152, 72, -1 }, { 8, 0, 56, 70 }, { 112, 120, 68, 136, 200 }, { 40, 56, 2 } },
    { 13, true, { 152, 72, -1 }, { 8, 0, 56, 70 }, { 128, 136, 84, 152, 216 }, { 56, 72, 2 } },
    { 14, false, { 152, 72, -1 }, { 8, 0, 56, 74 }, { 112, 120, 68, 136, 208 }, { 40, 56, 2 } },
    { 14, true, { 152, 72, -1 }, { 8, 0, 56, 78 }, { 128, 136, 84, 152, 232 }, { 56, 72, 8 } },
};

const struct python_layout *python_layout_for(const char *version)
{
    char *rest;

    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || strncmp(version, "3.", 2) != 0)
        return NULL;
    long minor = strtol(version + 2, &rest, 10);
    bool free_threaded = strstr(version, "free-threading") != NULL;

    /* Layouts still change in alphas and betas. */
    rest += strspn(rest, ".0123456789");
    if (*rest == 'a' || *rest == 'b')
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
            return &layouts[i];
    return NULL;
}

struct bytes {
    struct peek_cache *cache;
    uint64_t next, end;
};

/* -1 at the end. */
static int next_byte(struct bytes *bytes)
{
    unsigned char byte;

    if (bytes->next >= bytes->end || !peek_cached(bytes->cache, bytes->next++, &byte, 1))
        return -1;
    return byte;
}

/* Up to 3.9: pairs of how far the next line starts, and how many lines on it is. */
static int64_t line_from_starts(struct bytes *table, int64_t line, int64_t offset)
{
    for (int step; (step = next_byte(table)) >= 0 && (offset -= step) >= 0;)
        line += (int8_t)next_byte(table);
    return line;
}

/* 3.10: pairs of a range's length and its change of line. */
static int64_t line_from_ranges(struct bytes *table, int64_t line, int64_t offset)
{
    for (int length; (length = next_byte(table)) >= 0;) {
        int8_t change = (int8_t)next_byte(table);
        bool has_line = change != INT8_MIN;

        line += has_line ? change : 0;
        if ((offset -= length) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

static int64_t next_signed_number(struct bytes *table)
{
    int64_t value = 0;
    int byte = 64;

    for (int shift = 0; shift <= 30 && (byte & 64); shift += 6) {
        byte = next_byte(table);
        value |= (int64_t)(byte & 63) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte alone has the top bit, and holds a form and a length. */
static int64_t line_from_locations(struct bytes *table, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NONE = 15 };

    for (int byte; (byte = next_byte(table)) >= 0;) {
        int form = byte >> 3 & 15;

        if (!(byte & 128))
            continue;
        if (form == NO_COLUMNS || form == LONG)
            line += next_signed_number(table);
        else if (form > SAME_LINE && form != NONE)
            line += form - SAME_LINE;
        if ((offset -= 2 * ((byte & 7) + 1)) < 0)
            return form == NONE ? 0 : line;
    }
    return 0;
}

static int find_line(const struct python_layout *layout, uint64_t code, uint64_t instruction,
                     struct peek_cache *cache)
{
    uint64_t body = peek_word(code + layout->code.lines) + python_header_size(layout);
    uint64_t size = peek_word(body);
    uint64_t start = body + PYTHON_LENGTH_TO_BYTES;
    struct bytes table = { cache, start, start + size };
    int32_t first;

    if (size > LINE_TABLE_MAX || !peek(code + layout->code.first_line, &first, sizeof first))
        return 0;
    if (layout->minor < 10)
        return (int)line_from_starts(&table, first, (int32_t)instruction);
    if (layout->minor == 10)
        return (int)line_from_ranges(&table, first, 2 * (int64_t)(int32_t)instruction);

    /* Without the lock, a thread may run a copy of the bytecode, listed in the word before it. */
    uint64_t offset = instruction - code - layout->code.bytecode;
    uint64_t length = 2 * peek_word(code + python_header_size(layout));
    if (offset >= length && layout->free_threaded && layout->minor >= 14) {
        uint64_t copies = peek_word(code + layout->code.bytecode - 8);
        uint64_t count = peek_word(copies);

        for (uint64_t i = 1; i <= count && i <= UINT16_MAX && offset >= length; i++)
            offset = instruction - peek_word(copies + 8 * i);
    }
    return offset < length ? (int)line_from_locations(&table, first, (int64_t)offset) : 0;
}

static void add_utf8(struct textbuf *text, uint32_t point)
{
    /* Python keeps a file name's undecodable bytes as lone surrogates. */
    bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
    int more = is_byte ? 0 : 1 + (point >= 0x800) + (point >= 0x10000);
    char bytes[4] = { (char)(is_byte ? point : 0xff80U >> more | point >> 6 * more) };

    for (int i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (point >> 6 * (more - i) & 63));
    textbuf_add_n(text, bytes, more + 1);
}

static bool read_string(const struct python_layout *layout, uint64_t string, struct textbuf text,
                        struct peek_cache *cache)
{
    enum { WIDTH = 7, COMPACT = 8, ASCII = 16 };
    struct {
        uint64_t length, hash;
        uint32_t state;
    } body;

    if (!peek_cached(cache, string + python_header_size(layout), &body, sizeof body))
        return false;
    uint32_t kind = body.state >> layout->string.kind_shift;
    uint32_t width = kind & WIDTH;
    uint64_t start = string + (kind & ASCII ? layout->string.ascii : layout->string.wide);
    if (!(kind & COMPACT) || (width != 1 && width != 2 && width != 4))
        return false;
    for (uint64_t i = 0; i < body.length && !text.cut; i++) {
        uint32_t point = 0;

        if (!peek_cached(cache, start + i * width, &point, width))
            return false;
        add_utf8(&text, point);
    }
    return true;
}

bool python_code_line(const struct python_layout *layout, uint64_t code, uint64_t instruction,
                      struct python_line *line)
{
    struct peek_cache cache = { 0 };

    line->line = find_line(layout, code, instruction, &cache);
    return read_string(layout, peek_word(code + layout->code.file),
                       textbuf_on(line->file, sizeof line->file), &cache) &&
           read_string(layout, peek_word(code + layout->code.name),
                       textbuf_on(line->function, sizeof line->function), &cache);
}
