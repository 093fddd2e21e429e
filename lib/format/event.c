#include "format/event.h"

#include <string.h>

#include "format/textbuf.h"

static const char CUT_MARK[] = " cut=1";

enum {
    ESCAPE_MAX = 4,            /* \xHH */
    DAYS_BEFORE_1970 = 719468, /* from 1 March of year 0 */
    MS_PER_DAY = 24 * 60 * 60 * 1000,
};

static const int64_t LAST_MS_OF_YEAR_9999 = 253402300799999;

#define KIND_ROW(id, name, class) [id] = { name, sizeof(name) - 1, class },
static const struct {
    const char *name;
    size_t length;
    enum event_class class;
} KINDS[] = { EVENT_LIST(KIND_ROW) };

enum event_kind event_kind_named(const char *name, size_t length)
{
    for (enum event_kind kind = EVENT_UNKNOWN + 1; kind < EVENT_KINDS; kind++)
        if (KINDS[kind].length == length && memcmp(KINDS[kind].name, name, length) == 0)
            return kind;
    return EVENT_UNKNOWN;
}

enum event_class event_class(enum event_kind kind)
{
    return KINDS[kind].class;
}

const char *field_name(enum field key)
{
#define FIELD_NAME(id, name) name,
    static const char *const names[] = { FIELD_LIST(FIELD_NAME) };
    return names[key];
}

static bool is_printable(unsigned char byte)
{
    return byte >= ' ' && byte <= '~';
}

static bool needs_quotes(const char *value, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (!is_printable((unsigned char)value[i]) || strchr(" \"\\=", value[i]))
            return true;
    }
    return length == 0;
}

static size_t room(const struct event *event)
{
    return EVENT_TEXT_MAX - event->length;
}

static void put(struct event *event, const char *bytes, size_t length)
{
    memcpy(event->text + event->length, bytes, length);
    event->length += length;
}

static void put_escaped(struct event *event, char byte)
{
    char buffer[ESCAPE_MAX + 1];
    struct textbuf escape = textbuf_on(buffer, sizeof buffer);
    if (is_printable((unsigned char)byte)) {
        if (byte == '"' || byte == '\\')
            textbuf_add(&escape, "\\");
        textbuf_add_n(&escape, &byte, 1);
    } else {
        textbuf_add(&escape, "\\x");
        textbuf_add_digits(&escape, (unsigned char)byte, 16, 2);
    }
    put(event, buffer, escape.length);
}

/* Writes " key=" if `needed` more bytes fit after it. The last field is kept for CUT_MARK. */
static bool begin_field(struct event *event, const char *name, size_t needed)
{
    size_t length = strlen(name);
    if (event->field_count >= EVENT_FIELDS_MAX - 1 || room(event) < length + 2 + needed) {
        event->cut = true;
        return false;
    }
    event->field_count++;
    put(event, " ", 1);
    put(event, name, length);
    put(event, "=", 1);
    return true;
}

void event_begin(struct event *event, enum event_kind kind)
{
    event->kind = kind;
    event->length = 0;
    event->field_count = 0;
    event->cut = false;
    put(event, KINDS[kind].name, KINDS[kind].length);
}

void event_add_text(struct event *event, enum field key, const char *value)
{
    event_add_text_n(event, key, value, EVENT_TEXT_MAX);
}

void event_add_text_n(struct event *event, enum field key, const char *value, size_t limit)
{
    event_add_named(event, field_name(key), value, limit);
}

void event_add_named(struct event *event, const char *name, const char *value, size_t limit)
{
    if (!value || !begin_field(event, name, strlen("\"\"")))
        return;
    size_t length = strnlen(value, limit);
    if (length <= room(event) && !needs_quotes(value, length)) {
        put(event, value, length);
        return;
    }
    put(event, "\"", 1);
    size_t done = 0;
    while (done < length && room(event) > ESCAPE_MAX)
        put_escaped(event, value[done++]);
    put(event, "\"", 1);
    event->cut |= done < length;
}

void event_add_int(struct event *event, enum field key, int64_t value)
{
    char buffer[TEXTBUF_NUMBER_MAX];
    struct textbuf number = textbuf_on(buffer, sizeof buffer);
    textbuf_add_int(&number, value);
    if (begin_field(event, field_name(key), number.length))
        put(event, buffer, number.length);
}

void event_add_hex(struct event *event, enum field key, uint64_t value)
{
    event_add_addresses(event, key, &value, 1);
}

void event_add_addresses(struct event *event, enum field key, const uint64_t *addresses,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char buffer[TEXTBUF_NUMBER_MAX];
        struct textbuf number = textbuf_on(buffer, sizeof buffer);
        textbuf_add(&number, i ? ",0x" : "0x");
        textbuf_add_digits(&number, addresses[i], 16, 1);
        if (i ? room(event) < number.length : !begin_field(event, field_name(key), number.length)) {
            event->cut = true;
            return;
        }
        put(event, buffer, number.length);
    }
}

static void add_part(struct textbuf *text, int64_t value, unsigned width, const char *after)
{
    textbuf_add_digits(text, (uint64_t)value, 10, width);
    textbuf_add(text, after);
}

/* Years are counted from 1 March, so that the leap day is last. */
int64_t event_days_since_1970(int64_t year, int64_t month, int64_t day)
{
    year -= month < 3;
    int64_t since_march = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + since_march - DAYS_BEFORE_1970;
}

/* gmtime_r would take a lock. */
static void add_date(struct textbuf *text, int64_t days)
{
    int64_t year = 1970 + days / 366, month = 12;
    while (event_days_since_1970(year + 1, 1, 1) <= days)
        year++;
    while (event_days_since_1970(year, month, 1) > days)
        month--;
    add_part(text, year, 4, "-");
    add_part(text, month, 2, "-");
    add_part(text, days - event_days_since_1970(year, month, 0), 2, "T");
}

static int64_t clamp_ms(int64_t ms)
{
    if (ms < 0)
        return 0;
    return ms > LAST_MS_OF_YEAR_9999 ? LAST_MS_OF_YEAR_9999 : ms;
}

static void add_times(struct textbuf *text, struct event_time time)
{
    int64_t wall = clamp_ms(time.wall_ms);
    int64_t elapsed = clamp_ms(time.elapsed_ms);
    add_date(text, wall / MS_PER_DAY);
    add_part(text, wall / 3600000 % 24, 2, ":");
    add_part(text, wall / 60000 % 60, 2, ":");
    add_part(text, wall / 1000 % 60, 2, ".");
    add_part(text, wall % 1000, 3, "Z ");
    add_part(text, elapsed / 1000, 1, ".");
    add_part(text, elapsed % 1000, 3, " ");
}

size_t event_format(const struct event *event, struct event_time time, char *line)
{
    char buffer[EVENT_LINE_MAX - EVENT_TEXT_MAX - sizeof CUT_MARK];
    struct textbuf times = textbuf_on(buffer, sizeof buffer);
    add_times(&times, time);
    char *end = mempcpy(mempcpy(line, buffer, times.length), event->text, event->length);
    end = mempcpy(end, CUT_MARK, event->cut ? strlen(CUT_MARK) : 0);
    *end++ = '\n';
    return (size_t)(end - line);
}
