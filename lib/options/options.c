#include "options/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/textbuf.h"
#include "options/site_file.h"
#include "options/value.h"

/* clang-format off */
#define OPTION_ROW(ID, member, type, letter, value, fallback, takers, help)                        \
    { #ID, "MPIWHY_" #ID, value, fallback, help, OPTION_IS_##type,                             \
      offsetof(struct options, member), takers, letter },
/* clang-format on */
const struct option_row OPTIONS[OPTION_COUNT] = { OPTION_LIST(OPTION_ROW) };

/* Shells leave the tilde in --dir=~/logs alone. */
static bool set_path(char *path, const char *text)
{
    const char *home = getenv("HOME");
    if (home && *home && (strcmp(text, "~") == 0 || strncmp(text, "~/", 2) == 0))
        text++;
    else
        home = "";
    size_t length = strlen(home) + strlen(text);
    if (length == 0 || length >= sizeof(option_path))
        return false;
    stpcpy(stpcpy(path, home), text);
    return true;
}

static bool set_line(char *line, const char *text)
{
    if (!*text || strlen(text) >= sizeof(option_line))
        return false;
    stpcpy(line, word_parse(text, OPTIONS_NONE) == 0 ? "" : text);
    return true;
}

static bool set_choice(option_choice *choice, const char *text, const char *words)
{
    int index = word_parse(text, words);
    if (index >= 0)
        *choice = index;
    return index >= 0;
}

bool options_set(struct options *options, enum option_id id, const char *text)
{
    const struct option_row *row = &OPTIONS[id];
    void *member = (char *)options + row->offset;
    uint32_t milliseconds;
    bool yes;
    switch (row->type) {
    case OPTION_IS_flag:
    case OPTION_IS_boolean:
        return boolean_parse(text, member);
    case OPTION_IS_when:
        return set_choice(member, boolean_parse(text, &yes) ? yes ? "always" : "never" : text,
                          row->value);
    case OPTION_IS_choice:
        return set_choice(member, text, row->value);
    case OPTION_IS_duration:
        if (!duration_parse(text, &milliseconds) || milliseconds < OPTIONS_MIN_TIMEOUT_MS)
            return false;
        *(option_duration *)member = milliseconds;
        return true;
    case OPTION_IS_age:
        return age_parse(text, member);
    case OPTION_IS_path:
        return set_path(member, text);
    case OPTION_IS_line:
        return set_line(member, text);
    default:
        *(option_text *)member = text;
        return true;
    }
}

const char *options_get(const struct options *options, enum option_id id, char room[OPTION_ROOM])
{
    const void *member = (const char *)options + OPTIONS[id].offset;
    const char *word = OPTIONS[id].value;
    uint32_t milliseconds;
    switch (OPTIONS[id].type) {
    case OPTION_IS_flag:
    case OPTION_IS_boolean:
        return *(const bool *)member ? "yes" : "no";
    case OPTION_IS_choice:
    case OPTION_IS_when:
        for (int i = 0; i < *(const option_choice *)member; i++)
            word += strcspn(word, "|") + 1;
        snprintf(room, OPTION_ROOM, "%.*s", (int)strcspn(word, "|"), word);
        return room;
    case OPTION_IS_duration:
        milliseconds = *(const option_duration *)member;
        snprintf(room, OPTION_ROOM, milliseconds % 1000 ? "%ums" : "%us",
                 milliseconds % 1000 ? milliseconds : milliseconds / 1000);
        return room;
    case OPTION_IS_age:
        snprintf(room, OPTION_ROOM, "%" PRIu64 "ms", *(const option_age *)member);
        return room;
    case OPTION_IS_path:
    case OPTION_IS_line:
        return *(const char *)member ? member : OPTIONS_NONE;
    default:
        return *(const option_text *)member ? *(const option_text *)member : "";
    }
}

const char *option_expects(enum option_id id, char room[OPTION_ROOM])
{
    static const char *const by_type[] = {
        [OPTION_IS_boolean] = "yes or no",
        [OPTION_IS_duration] = "a duration from 0.1s to 24 days (90, 1.5m, 01:30:00) or never",
        [OPTION_IS_age] = "a duration of up to 100 years (12h, 30d, 2w)",
        [OPTION_IS_line] = "a text of 1 to 2047 bytes",
        [OPTION_IS_path] = "a path of 1 to 3071 bytes",
        [OPTION_IS_ranks] = "ranks such as 3 or 0-3,7",
    };
    if (by_type[OPTIONS[id].type])
        return by_type[OPTIONS[id].type];
    struct textbuf text = textbuf_on(room, OPTION_ROOM);
    for (const char *at = OPTIONS[id].value; at && *at; at++)
        textbuf_add(&text, *at != '|' ? (char[]){ *at, 0 } : strchr(at + 1, '|') ? ", " : " or ");
    return room;
}

void options_init(struct options *options)
{
    *options = (struct options){ 0 };
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (OPTIONS[id].fallback)
            options_set(options, id, OPTIONS[id].fallback);
}

static void apply_variable(struct options *options, enum option_id id, options_warn_fn *warn,
                           void *context)
{
    const char *text = getenv(OPTIONS[id].variable);
    if (!text || !*text || options_set(options, id, text) || !warn)
        return;
    char message[256], room[OPTION_ROOM], kept_room[OPTION_ROOM];
    snprintf(message, sizeof message, "%s=\"%.40s\" is not %s; using %.80s", OPTIONS[id].variable,
             text, option_expects(id, room), options_get(options, id, kept_room));
    for (char *at = message; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    warn(message, context);
}

void options_from_environment(struct options *options, options_warn_fn *warn, void *context)
{
    int saved_errno = errno;
    options_init(options);
    apply_variable(options, OPTION_CONFIG, warn, context);
    site_file_apply(options, warn, context);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if ((OPTIONS[id].takers & FOR_RANKS) && id != OPTION_CONFIG)
            apply_variable(options, id, warn, context);
    errno = saved_errno;
}
