/* The syntax of rank-N.log: one event to a line.
 *
 *   2026-03-01T09:15:02.250Z 61.004 short-write file="my run/out.dat" asked=4096 site=0x55d0c2
 *
 * mpiwhy(5) gives the rules for quoting, and events.table names the kinds and their fields.
 */
#ifndef MPIWHY_FORMAT_EVENT_H
#define MPIWHY_FORMAT_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "event_list.h"

#define EVENT_FORMAT_VERSION 1

#define EVENT_ID(id, ...) id,
enum event_kind { EVENT_UNKNOWN, EVENT_LIST(EVENT_ID) EVENT_KINDS };
enum field { FIELD_LIST(EVENT_ID) };

enum event_class {
    CLASS_OTHER,
    CLASS_REPORT,     /* for a person to read: the rank gets a rank-N.log */
    CLASS_DEFINITION, /* says what addresses mean, so it is never overwritten */
    CLASS_FACT,       /* about the host or the program: many ranks log the same line */
    CLASS_DETAIL,     /* spells out the record at a stall, so it is read only on demand */
    CLASS_MINOR,      /* always read; like a fact or a detail, shown only in the whole timeline */
};

enum event_kind event_kind_named(const char *name, size_t length);
enum event_class event_class(enum event_kind kind);
const char *field_name(enum field key);

enum {
    EVENT_TEXT_MAX = 4000, /* kind and fields */
    EVENT_LINE_MAX = 4096, /* with the times and the newline */
    EVENT_FIELDS_MAX = 48,
};

/* Writing. Nothing here allocates, fails or changes errno, and all is async-signal-safe. A text or
 * a list that does not fit is shortened and any other field is left out, so put long ones last. */

struct event {
    enum event_kind kind;
    size_t length;
    unsigned field_count;
    bool cut;
    char text[EVENT_TEXT_MAX]; /* not terminated */
};

struct event_time {
    int64_t wall_ms;    /* since 1970, by the host's own clock */
    int64_t elapsed_ms; /* since the rank started */
};

int64_t event_days_since_1970(int64_t year, int64_t month, int64_t day);

void event_begin(struct event *event, enum event_kind kind);
/* A NULL value adds nothing. */
void event_add_text(struct event *event, enum field key, const char *value);
/* As event_add_text, for a value that ends at a NUL or after `limit` bytes. */
void event_add_text_n(struct event *event, enum field key, const char *value, size_t limit);
/* The same for a field that events.table cannot list. The name has letters, digits, '_' and '-'. */
void event_add_named(struct event *event, const char *name, const char *value, size_t limit);
void event_add_int(struct event *event, enum field key, int64_t value);
void event_add_hex(struct event *event, enum field key, uint64_t value);
/* An empty list adds nothing. */
void event_add_addresses(struct event *event, enum field key, const uint64_t *addresses,
                         size_t count);

/* Writes the line, with its newline and no NUL, and returns its length: at most EVENT_LINE_MAX. */
size_t event_format(const struct event *event, struct event_time time, char *line);

/* Reading. Lines are decoded in place: every string points into the caller's buffer and ends in a
 * NUL. Decoded values are the job's own bytes, to be escaped again by whoever shows them. */

struct event_field {
    const char *key;
    const char *value;
};

struct event_line {
    struct event_time time;
    enum event_kind kind; /* EVENT_UNKNOWN for one of a later version */
    const char *name;     /* of the kind */
    size_t field_count;
    struct event_field fields[EVENT_FIELDS_MAX];
};

struct event_reader {
    char *next;
    char *end;
    size_t line_number; /* of the line last read, from 1 */
};

enum event_status {
    EVENT_OK,
    EVENT_END,
    EVENT_MALFORMED, /* this line is not an event; reading can go on */
    EVENT_CUT,       /* the last line has no newline, so its last value cannot be trusted */
};

/* `text` need not be terminated. A byte order mark, blank lines and CRs at line ends are skipped.
 */
void event_reader_init(struct event_reader *reader, char *text, size_t length);
/* `line` is valid only after EVENT_OK. */
enum event_status event_read(struct event_reader *reader, struct event_line *line);

/* A line of `length` bytes, judged without parsing it. `kind` is pointed past its times, unless the
 * class is CLASS_OTHER. */
enum event_class event_class_of_line(const char *line, size_t length, const char **kind);

const char *event_find(const struct event_field *fields, size_t count, enum field key);
/* Each returns `fallback`, or no addresses, when the text is NULL or not of that type. */
int64_t event_to_int(const char *text, int64_t fallback);
uint64_t event_to_hex(const char *text, uint64_t fallback);
size_t event_to_addresses(const char *text, uint64_t *addresses, size_t capacity);

/* Returns the byte after the number, or NULL. */
const char *event_scan_hex(const char *text, uint64_t *value);

/* For a line, or anything else with `fields` and a `field_count`. An absent text is NULL. */
#define event_get_text(line, key) event_find((line)->fields, (line)->field_count, key)
#define event_get_int(line, key, fallback) event_to_int(event_get_text(line, key), fallback)
#define event_get_hex(line, key, fallback) event_to_hex(event_get_text(line, key), fallback)
#define event_get_addresses(line, key, ...)                                                        \
    event_to_addresses(event_get_text(line, key), __VA_ARGS__)

#endif
