#include "options/value.h"

#include <stddef.h>
#include <string.h>

enum { VALUE_SIZE = 64 };

#define SECOND 1000.0
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

static const char BLANKS[] = " \t\r\n";
static const char DIGITS[] = "0123456789";

static const struct unit {
    const char *names;
    double milliseconds;
} UNITS[] = {
    { "y|yr|year|years", YEAR },
    { "mo|month|months", 30 * DAY },
    { "w|wk|week|weeks", 7 * DAY },
    { "d|day|days", DAY },
    { "h|hr|hrs|hour|hours", HOUR },
    { "m|min|mins|minute|minutes", MINUTE },
    { "s|sec|secs|second|seconds", SECOND },
    { "ms|msec|millisecond|milliseconds", 1 },
};

static bool normalise(const char *text, char value[VALUE_SIZE])
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    if (length >= 2 && strchr("'\"", text[0]) && text[length - 1] == text[0]) {
        text++;
        length -= 2;
    }
    if (length == 0 || length >= VALUE_SIZE)
        return false;
    for (size_t i = 0; i < length; i++)
        value[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    value[length] = '\0';
    return true;
}

static int find_word(const char *text, size_t length, const char *words)
{
    for (int i = 0; *words; i++) {
        size_t size = strcspn(words, "|");
        if (size == length && memcmp(words, text, length) == 0)
            return i;
        words += size + (words[size] == '|');
    }
    return -1;
}

int word_parse(const char *text, const char *words)
{
    char value[VALUE_SIZE];
    return normalise(text, value) ? find_word(value, strlen(value), words) : -1;
}

bool boolean_parse(const char *text, bool *value)
{
    bool is_yes = word_parse(text, "yes|y|true|t|on|1|enable|enabled|.true.") >= 0;
    if (!is_yes && word_parse(text, "no|n|false|f|off|0|disable|disabled|.false.") < 0)
        return false;
    *value = is_yes;
    return true;
}

/* A comma is a decimal point too, except in "1,000", which could mean either. */
static bool take_number(const char **cursor, double *number)
{
    const char *at = *cursor;
    size_t whole = strspn(at, DIGITS);
    size_t fraction = 0;
    *number = 0;
    for (size_t i = 0; i < whole; i++)
        *number = *number * 10 + (*at++ - '0');
    if (*at == '.' || *at == ',') {
        fraction = strspn(at + 1, DIGITS);
        if (*at++ == ',' && (fraction == 0 || fraction > 2))
            return false;
    }
    double scale = 1;
    for (size_t i = 0; i < fraction; i++) {
        scale /= 10;
        *number += scale * (*at++ - '0');
    }
    *cursor = at;
    return whole + fraction > 0;
}

static double take_unit(const char **cursor)
{
    size_t length = strspn(*cursor, "abcdefghijklmnopqrstuvwxyz");
    for (size_t i = 0; i < sizeof UNITS / sizeof UNITS[0]; i++) {
        if (find_word(*cursor, length, UNITS[i].names) >= 0) {
            *cursor += length;
            return UNITS[i].milliseconds;
        }
    }
    return 0;
}

static bool parse_with_units(const char *text, double *total)
{
    double previous_unit = 2 * YEAR;
    *total = 0;
    for (const char *at = text; *at; at += strspn(at, BLANKS)) {
        bool first = at == text;
        double number;
        if (!take_number(&at, &number))
            return false;
        at += strspn(at, BLANKS);
        double unit = first && *at == '\0' ? SECOND : take_unit(&at);
        if (unit < 1 || unit >= previous_unit)
            return false;
        *total += number * unit;
        previous_unit = unit;
    }
    return true;
}

static bool parse_clock(const char *at, double *total)
{
    double days = 0;
    bool has_days = strchr(at, '-') != NULL;
    if (has_days && (!take_number(&at, &days) || *at++ != '-'))
        return false;

    double clock = 0;
    int fields = 0;
    do {
        double number;
        if (!take_number(&at, &number) || (fields > 0 && number >= 60) || ++fields > 3)
            return false;
        clock = clock * 60 + number;
    } while (*at++ == ':');
    /* After days, Slurm reads two fields as hours and minutes. */
    *total = days * DAY + clock * (has_days && fields == 2 ? MINUTE : SECOND);
    return at[-1] == '\0';
}

bool age_parse(const char *text, uint64_t *milliseconds)
{
    char value[VALUE_SIZE];
    double total;
    if (!normalise(text, value) ||
        !(strchr(value, ':') ? parse_clock(value, &total) : parse_with_units(value, &total)) ||
        total > 100 * YEAR)
        return false;
    *milliseconds = (uint64_t)(total * 2 + 1) / 2; /* rounds without libm */
    return true;
}

bool duration_parse(const char *text, uint32_t *milliseconds)
{
    uint64_t total = DURATION_MAX_MS;
    if (word_parse(text, "never|off|none|inf|infinite|unlimited") < 0 &&
        (!age_parse(text, &total) || total > DURATION_MAX_MS))
        return false;
    *milliseconds = (uint32_t)total;
    return true;
}
