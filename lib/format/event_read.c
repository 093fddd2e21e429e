#include "format/event.h"

#include <string.h>

#include "format/ascii.h"

/* Each take_ function consumes what it names from a NUL-terminated line, or returns false. */

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

enum { SECONDS_DIGITS_MAX = 12, HEX_DIGITS_MAX = 16 };

static bool is_name_byte(char byte)
{
    return (byte >= 'a' && byte <= 'z') || is_digit(byte) || byte == '-' || byte == '_' ||
           byte == '.' || (byte >= 'A' && byte <= 'Z');
}

static int hex_value(char byte)
{
    if (is_digit(byte))
        return byte - '0';
    if (byte >= 'a' && byte <= 'f')
        return byte - 'a' + 10;
    return byte >= 'A' && byte <= 'F' ? byte - 'A' + 10 : -1;
}

static bool take_number(char **at, int most_digits, char after, int64_t *value)
{
    int count = 0;
    for (*value = 0; count < most_digits && is_digit((*at)[count]); count++)
        *value = *value * 10 + ((*at)[count] - '0');
    if (count == 0 || (*at)[count] != after)
        return false;
    *at += count + 1;
    return true;
}

static bool take_seconds(char **at, char after, int64_t *ms)
{
    int64_t seconds;
    if (!take_number(at, SECONDS_DIGITS_MAX, '.', &seconds) || !take_number(at, 3, after, ms))
        return false;
    *ms += seconds * 1000;
    return true;
}

static bool take_times(char **at, struct event_time *time)
{
    int64_t year, month, day, hours, minutes, ms;
    if (!take_number(at, 4, '-', &year) || !take_number(at, 2, '-', &month) ||
        !take_number(at, 2, 'T', &day) || month < 1 || month > 12 ||
        !take_number(at, 2, ':', &hours) || !take_number(at, 2, ':', &minutes) ||
        !take_seconds(at, 'Z', &ms) || **at != ' ')
        return false;
    int64_t days = event_days_since_1970(year, month, day);
    time->wall_ms = ((days * 24 + hours) * 60 + minutes) * 60000 + ms;
    ++*at;
    return take_seconds(at, ' ', &time->elapsed_ms);
}

static bool take_name(char **at, const char **name)
{
    *name = *at;
    while (is_name_byte(**at))
        ++*at;
    return *at != *name;
}

/* Ends the word before it, and skips blanks. */
static bool take_gap(char **at)
{
    if (**at != ' ')
        return **at == '\0';
    **at = '\0';
    do
        ++*at;
    while (**at == ' ');
    return true;
}

/* `at` is past the backslash. No value holds a NUL, so \x00 is an error. */
static bool take_escape(char **at, char *byte)
{
    const char *escape = *at;
    if (escape[0] == '"' || escape[0] == '\\') {
        *byte = *(*at)++;
        return true;
    }
    if (escape[0] != 'x' || hex_value(escape[1]) < 0 || hex_value(escape[2]) < 0)
        return false;
    *byte = (char)(hex_value(escape[1]) * 16 + hex_value(escape[2]));
    *at += 3;
    return *byte != '\0';
}

static bool take_value(char **at, const char **value)
{
    *value = *at;
    if (**at != '"') {
        *at = strchrnul(*at, ' ');
        return true;
    }
    char *decoded = (*at)++;
    while (**at != '"') {
        char byte = *(*at)++;
        if (byte == '\0' || (byte == '\\' && !take_escape(at, &byte)))
            return false;
        *decoded++ = byte;
    }
    ++*at;
    *decoded = '\0';
    return true;
}

static bool take_field(char **at, struct event_field *field)
{
    if (!take_name(at, &field->key) || **at != '=')
        return false;
    *(*at)++ = '\0';
    return take_value(at, &field->value) && take_gap(at);
}

static bool parse_line(char *at, const char *end, struct event_line *line)
{
    if (!take_times(&at, &line->time) || !take_name(&at, &line->name) || !take_gap(&at))
        return false;
    line->kind = event_kind_named(line->name, strlen(line->name));
    for (line->field_count = 0; *at; line->field_count++) {
        if (line->field_count == EVENT_FIELDS_MAX ||
            !take_field(&at, &line->fields[line->field_count]))
            return false;
    }
    return at == end;
}

void event_reader_init(struct event_reader *reader, char *text, size_t length)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    bool marked = length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0;
    *reader = (struct event_reader){ .next = marked ? text + mark : text, .end = text + length };
}

enum event_status event_read(struct event_reader *reader, struct event_line *line)
{
    while (reader->next < reader->end) {
        char *start = reader->next;
        char *end = memchr(start, '\n', (size_t)(reader->end - start));
        reader->line_number++;
        reader->next = end ? end + 1 : reader->end;
        if (!end)
            return EVENT_CUT;
        while (end > start && (end[-1] == '\r' || end[-1] == ' '))
            end--;
        if (end == start)
            continue;
        *end = '\0';
        return parse_line(start, end, line) ? EVENT_OK : EVENT_MALFORMED;
    }
    return EVENT_END;
}

/* The byte after the first blank, or NULL. */
static const char *next_word(const char *text, const char *end)
{
    const char *blank = text ? memchr(text, ' ', (size_t)(end - text)) : NULL;
    return blank ? blank + 1 : NULL;
}

enum event_class event_class_of_line(const char *line, size_t length, const char **kind)
{
    const char *end = line + length;
    *kind = next_word(next_word(line, end), end);
    const char *fields = next_word(*kind, end);
    return fields ? event_class(event_kind_named(*kind, (size_t)(fields - *kind) - 1))
                  : CLASS_OTHER;
}

const char *event_find(const struct event_field *fields, size_t count, enum field key)
{
    const char *name = field_name(key);
    for (size_t i = 0; i < count; i++)
        if (fields[i].key[0] == name[0] && strcmp(fields[i].key, name) == 0)
            return fields[i].value;
    return NULL;
}

int64_t event_to_int(const char *text, int64_t fallback)
{
    if (!text)
        return fallback;
    int64_t sign = *text == '-' ? -1 : 1;
    text += sign < 0;
    int64_t value = 0;
    do {
        if (!is_digit(*text) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, sign * (*text - '0'), &value))
            return fallback;
    } while (*++text);
    return value;
}

const char *event_scan_hex(const char *text, uint64_t *value)
{
    if (!text || text[0] != '0' || text[1] != 'x')
        return NULL;
    text += 2;
    int count = 0;
    for (*value = 0; count < HEX_DIGITS_MAX && hex_value(text[count]) >= 0; count++)
        *value = *value << 4 | (uint64_t)hex_value(text[count]);
    return count ? text + count : NULL;
}

uint64_t event_to_hex(const char *text, uint64_t fallback)
{
    uint64_t value;
    const char *rest = event_scan_hex(text, &value);
    return rest && *rest == '\0' ? value : fallback;
}

size_t event_to_addresses(const char *text, uint64_t *addresses, size_t capacity)
{
    for (size_t count = 0; count < capacity; count++) {
        text = event_scan_hex(text, &addresses[count]);
        if (text && *text == '\0')
            return count + 1;
        if (!text || *text++ != ',')
            return 0;
    }
    return capacity;
}
