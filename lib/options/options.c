#include "options/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options/value.h"

static const struct {
    const char *variable;
    const char *expects;
    const char *fallback;
} OPTIONS[OPTION_COUNT] = {
    [OPTION_DIR] = { "MPIWHY_DIR", "a path of 1 to 3071 bytes", OPTIONS_DEFAULT_DIR },
    [OPTION_TIMEOUT] = { "MPIWHY_TIMEOUT",
                         "a duration from 0.1s to 24 days (90, 1.5m, 01:30:00) or never", "60s" },
    [OPTION_STATE] = { "MPIWHY_STATE", "auto, mapped or buffered", "auto" },
    [OPTION_VERIFY_IO] = { "MPIWHY_VERIFY_IO", "yes or no", "no" },
    [OPTION_STRICT] = { "MPIWHY_STRICT", "yes or no", "no" },
};

static const char *const STATE_NAMES[] = { "auto", "mapped", "buffered", NULL };

const char *options_state_name(enum options_state state)
{
    return STATE_NAMES[state];
}

const char *option_variable(enum option_id id)
{
    return OPTIONS[id].variable;
}

const char *option_expects(enum option_id id)
{
    return OPTIONS[id].expects;
}

void options_init(struct options *options)
{
    *options = (struct options){ .dir = OPTIONS_DEFAULT_DIR,
                                 .timeout_ms = OPTIONS_DEFAULT_TIMEOUT_MS,
                                 .state = OPTIONS_STATE_AUTO };
}

/* Shells leave the tilde in --dir=~/logs alone. */
static bool set_dir(struct options *options, const char *text)
{
    const char *home = getenv("HOME");
    if (home && *home && (strcmp(text, "~") == 0 || strncmp(text, "~/", 2) == 0))
        text++;
    else
        home = "";
    size_t length = strlen(home) + strlen(text);
    if (length == 0 || length >= sizeof options->dir)
        return false;
    stpcpy(stpcpy(options->dir, home), text);
    return true;
}

static bool set_timeout(struct options *options, const char *text)
{
    uint32_t milliseconds;
    if (!duration_parse(text, &milliseconds) || milliseconds < OPTIONS_MIN_TIMEOUT_MS)
        return false;
    options->timeout_ms = milliseconds;
    return true;
}

static bool set_state(struct options *options, const char *text)
{
    int mode = word_parse(text, STATE_NAMES);
    if (mode >= 0)
        options->state = (enum options_state)mode;
    return mode >= 0;
}

bool options_set(struct options *options, enum option_id id, const char *text)
{
    switch (id) {
    case OPTION_DIR:
        return set_dir(options, text);
    case OPTION_TIMEOUT:
        return set_timeout(options, text);
    case OPTION_STATE:
        return set_state(options, text);
    case OPTION_VERIFY_IO:
        return boolean_parse(text, &options->verify_io);
    case OPTION_STRICT:
        return boolean_parse(text, &options->strict);
    default:
        return false;
    }
}

static void warn_of_value(enum option_id id, const char *text, options_warn_fn *warn, void *context)
{
    int saved_errno = errno;
    char message[256];
    snprintf(message, sizeof message, "%s=\"%.40s\" is not %s; using %s", OPTIONS[id].variable,
             text, OPTIONS[id].expects, OPTIONS[id].fallback);
    for (char *at = message; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    warn(message, context);
    errno = saved_errno;
}

void options_from_environment(struct options *options, options_warn_fn *warn, void *context)
{
    options_init(options);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const char *text = getenv(OPTIONS[id].variable);
        if (text && *text && !options_set(options, id, text) && warn)
            warn_of_value(id, text, warn, context);
    }
}
