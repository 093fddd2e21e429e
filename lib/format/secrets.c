#include "format/secrets.h"

#include <string.h>

#include "format/event.h"

/* Not an asterisk, since reports drop the banners that programs draw with those. */
enum { MASK = 'X' };

/* A shorter value would be found in innocent text. */
enum { VALUE_MIN = 6, NUMBER_MIN = 10, NAME_BYTES = 96 };

/* Names are compared in lower case, with '_' between and around their words. */
static const char SECRET_NAMES[] =
    "password passwd passphrase secret_ secrets_ token_ credential apikey api_key access_key "
    "private_key license_key licence_key authorization _pass_ _jwt_ _cookie_";
/* An option "--key" is more often a column's name. */
static const char SECRET_VARIABLES[] = "_key_ _auth_ mysql_pwd db_pwd";
static const char PLACE_NAMES[] = "_file_ _path_ _dir_ _sock_ _helper_";
static const char QUOTING_FIELDS[] = " text detail wrote command reason message ";

struct span {
    size_t start, length;
};

static bool is_among(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool is_in_name(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte == '-';
}

static size_t length_until(const char *text, size_t length, const char *ends)
{
    size_t at = 0;
    while (at < length && text[at] && !is_among(text[at], ends))
        at++;
    return at;
}

static bool has_any(const char *name, size_t length, const char *parts)
{
    char plain[NAME_BYTES + 2] = "_";
    length = length < NAME_BYTES ? length : NAME_BYTES;
    for (size_t i = 0; i < length; i++)
        plain[i + 1] = (char)(name[i] == '-' || name[i] == '_' ? '_' : name[i] | 0x20);
    plain[length + 1] = '_';
    for (size_t size; (size = strcspn(parts, " ")); parts += size + (parts[size] == ' '))
        if (memmem(plain, length + 2, parts, size))
            return true;
    return false;
}

static bool is_secret_name(const char *name, size_t length, const char *parts)
{
    return has_any(name, length, parts) && !has_any(name, length, PLACE_NAMES);
}

static bool may_be_secret(const char *value, size_t length)
{
    size_t digits = 0;
    while (digits < length && value[digits] >= '0' && value[digits] <= '9')
        digits++;
    return length >= (digits == length ? NUMBER_MIN : VALUE_MIN);
}

/* What follows the first "://": the password of "user:password@host", or a token alone. */
static struct span find_in_url(const char *text, size_t length)
{
    const char *mark = memmem(text, length, "://", 3);
    size_t start = mark ? (size_t)(mark - text) + 3 : length;
    const char *at = memrchr(text + start, '@', length_until(text + start, length - start, "/ \""));
    const char *colon = at ? memchr(text + start, ':', (size_t)(at - text) - start) : NULL;
    if (colon)
        return (struct span){ (size_t)(colon + 1 - text), (size_t)(at - colon) - 1 };
    size_t alone = at ? (size_t)(at - text) - start : 0;
    return (struct span){ start, alone >= 20 ? alone : 0 };
}

static void add_bytes(struct secrets *secrets, const char *value, size_t length)
{
    if (length >= sizeof secrets->values - secrets->length)
        return;
    memcpy(secrets->values + secrets->length, value, length);
    secrets->length += length + 1;
}

/* Each line by itself, since messages are kept by the line; and also as an event spells it. */
static void add_value(struct secrets *secrets, const char *value, size_t length)
{
    for (size_t at = 0, size; at < length; at += size + 1) {
        size = length_until(value + at, length - at, "\r\n");
        if (!may_be_secret(value + at, size))
            continue;
        add_bytes(secrets, value + at, size);
        struct event event;
        event_begin(&event, EVENT_stacks);
        event_add_text_n(&event, FIELD_reason, value + at, size);
        const char *quote = memchr(event.text, '"', event.length);
        size_t spelled = quote ? event.length - (size_t)(quote - event.text) - 2 : 0;
        if (spelled > size)
            add_bytes(secrets, quote + 1, spelled);
    }
}

/* "NAME=VALUE", or any word with a URL in it. */
static void add_word(struct secrets *secrets, const char *word, bool is_variable)
{
    size_t length = strlen(word), name = strcspn(word, "=");
    struct span url = find_in_url(word, length);
    add_value(secrets, word + url.start, url.length);
    if (name < length && (is_secret_name(word, name, SECRET_NAMES) ||
                          (is_variable && is_secret_name(word, name, SECRET_VARIABLES))))
        add_value(secrets, word + name + 1, length - name - 1);
}

void secrets_from_environment(struct secrets *secrets, char *const *environment)
{
    for (; environment && *environment; environment++)
        add_word(secrets, *environment, true);
}

void secrets_from_command(struct secrets *secrets, const char *words, size_t length)
{
    bool is_next = false;
    for (const char *word = words, *end;
         (end = memchr(word, '\0', length - (size_t)(word - words))); word = end + 1) {
        if (is_next && *word != '-')
            add_value(secrets, word, (size_t)(end - word));
        add_word(secrets, word, false);
        is_next = *word == '-' && !strchr(word, '=') &&
                  is_secret_name(word, (size_t)(end - word), SECRET_NAMES);
    }
}

void secrets_mask_known(const struct secrets *secrets, char *bytes, size_t length)
{
    for (size_t at = 0, size; at < secrets->length; at += size + 1) {
        const char *value = secrets->values + at;
        size = strlen(value);
        for (char *found = bytes;
             (found = memmem(found, length - (size_t)(found - bytes), value, size)); found += size)
            memset(found, MASK, size);
    }
}

/* The value that follows a name. "token: x" is too often a parser's complaint to count. */
static struct span find_value(const char *text, size_t length, bool is_option, bool needs_quotes)
{
    size_t at = 0;
    while (at < length && is_among(text[at], " =:\\\"'[]"))
        at++;
    bool is_quoted = at > 0 && is_among(text[at - 1], "\"'");
    bool is_key = at > 1 && is_among(text[0], "\\\"']") && memchr(text, ':', at);
    bool is_given = is_quoted ? memchr(text, '=', at) || is_key || is_option
                              : !needs_quotes && at == 1 && (*text == '=' || is_option);
    return (struct span){
        at, is_given ? length_until(text + at, length - at, is_quoted ? "\\\"'" : "\\\"' &,;") : 0
    };
}

static void mask_text(const struct secrets *secrets, char *text, size_t length, bool needs_quotes)
{
    secrets_mask_known(secrets, text, length);
    for (size_t at = 0; at < length;) {
        struct span url = find_in_url(text + at, length - at);
        memset(text + at + url.start, MASK, url.length);
        at += url.start;
    }
    for (size_t at = 0, end; at < length; at = end + 1) {
        for (end = at; end < length && is_in_name(text[end]);)
            end++;
        struct span value = { 0 };
        if (end > at && is_secret_name(text + at, end - at, SECRET_NAMES))
            value = find_value(text + end, length - end, text[at] == '-', needs_quotes);
        if (may_be_secret(text + end + value.start, value.length))
            memset(text + end + value.start, MASK, value.length);
    }
}

void secrets_mask_source(const struct secrets *secrets, char *line, size_t length)
{
    mask_text(secrets, line, length, true);
}

/* A field that is named in capitals is a variable. */
static bool quotes_the_job(const char *key, size_t length)
{
    const char *found = memmem(QUOTING_FIELDS, sizeof QUOTING_FIELDS, key, length);
    return length &&
           ((*key >= 'A' && *key <= 'Z') || (found && found[-1] == ' ' && found[length] == ' '));
}

void secrets_mask_events(const struct secrets *secrets, char *lines, size_t length, bool in_names)
{
    for (size_t at = 0, end; at < length; at = end + 1) {
        size_t key_length = length_until(lines + at, length - at, "= \n");
        end = at + key_length;
        if (end == length || lines[end] != '=')
            continue;
        bool is_quoted = end + 1 < length && lines[end + 1] == '"';
        size_t start = end + 1 + is_quoted;
        for (end = start; end < length && !is_among(lines[end], is_quoted ? "\"\n" : " \n");)
            end += 1 + (lines[end] == '\\' && end + 1 < length);
        if (quotes_the_job(lines + at, key_length))
            mask_text(secrets, lines + start, end - start, false);
        else if (in_names && strncmp(lines + at, "source=", key_length + 1) != 0)
            secrets_mask_known(secrets, lines + start, end - start);
    }
}
