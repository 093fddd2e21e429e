/* The settings that the library and the tool share, and their MPIWHY_* variables.
 * Nothing here allocates, prints, changes errno or depends on the locale. */
#ifndef MPIWHY_OPTIONS_OPTIONS_H
#define MPIWHY_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* `mpiwhy run` passes a fresh job id to the ranks in this variable. */
#define OPTIONS_JOB_VARIABLE "MPIWHY_JOB"
#define OPTIONS_DEFAULT_DIR "mpiwhy-logs"

enum { OPTIONS_DIR_SIZE = 3072, OPTIONS_DEFAULT_TIMEOUT_MS = 60000, OPTIONS_MIN_TIMEOUT_MS = 100 };

enum options_state { OPTIONS_STATE_AUTO, OPTIONS_STATE_MAPPED, OPTIONS_STATE_BUFFERED };

struct options {
    char dir[OPTIONS_DIR_SIZE]; /* never empty, perhaps relative; a leading ~/ is expanded */
    uint32_t timeout_ms;        /* OPTIONS_MIN_TIMEOUT_MS to DURATION_MAX_MS, which is "never" */
    enum options_state state;
    bool verify_io;
    bool strict;
};

enum option_id {
    OPTION_DIR,
    OPTION_TIMEOUT,
    OPTION_STATE,
    OPTION_VERIFY_IO,
    OPTION_STRICT,
    OPTION_COUNT
};

/* Gets one line of printable text, with no "mpiwhy: " and no newline. */
typedef void options_warn_fn(const char *message, void *context);

void options_init(struct options *options);

/* Sets the defaults, then applies the variables. An empty one counts as unset; a bad one keeps
 * the default and is reported to warn, which may be NULL. */
void options_from_environment(struct options *options, options_warn_fn *warn, void *context);

/* Returns false, and changes nothing, when text is not what option_expects() describes. */
bool options_set(struct options *options, enum option_id id, const char *text);

const char *options_state_name(enum options_state state);

/* "MPIWHY_TIMEOUT" */
const char *option_variable(enum option_id id);

/* "yes or no" */
const char *option_expects(enum option_id id);

#endif
