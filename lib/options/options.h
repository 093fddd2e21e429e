/* Every option, in one table. A row gives the member of struct options, the flag (the ID in
 * lower case, with hyphens), the default, the line of --help and, with FOR_RANKS, the variable
 * MPIWHY_ID, which is passed on to ranks and spawned worlds. Nothing here allocates, prints,
 * changes errno or depends on the locale. */
#ifndef MPIWHY_OPTIONS_OPTIONS_H
#define MPIWHY_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ID, member, type, short flag, value (a choice lists its words), default, who takes it, help */
/* clang-format off */
#define OPTION_LIST(X) \
    X(DIR, dir, path, 0, "DIR", "mpiwhy-logs", FOR_RANKS | FOR_DOCTOR, "where logs go") \
    X(TIMEOUT, timeout_ms, duration, 0, "DURATION", "60s", FOR_RANKS | FOR_DOCTOR, \
      "how long without progress is a stall: 90, 1.5m, 01:30:00") \
    X(STATE, state, choice, 0, "auto|mapped|buffered", "auto", FOR_RANKS, \
      "how records get to disk; auto buffers on network file systems") \
    X(VERIFY_IO, verify_io, boolean, 0, NULL, "no", FOR_RANKS, "read back what MPI-IO wrote") \
    X(LAST_WORDS, last_words, boolean, 0, NULL, "yes", FOR_RANKS, \
      "keep a failing rank's exception or error message; no keeps no text") \
    X(STRICT, strict, boolean, 0, NULL, "no", FOR_RANKS, \
      "no buffering, so that a latent deadlock happens on a small run") \
    X(KILL, kill, choice, 0, "never|timeout|certain", "never", FOR_RUN, \
      "end the job when no rank has progressed for the timeout,\n" \
      "or as soon as it is certain to hang") \
    X(FAIL_ON_ERROR, fail_on_error, boolean, 0, NULL, "no", FOR_RUN, \
      "exit 1 if the job exits 0 but there is an error finding") \
    X(FORMAT, format, choice, 'f', "text|json|html|dot", "text", FOR_MERGE, \
      "html is one file for a ticket; dot is for Graphviz") \
    X(OUTPUT, output, text, 'o', "FILE", NULL, FOR_MERGE, \
      "write there; its suffix chooses the format if none is given") \
    X(JOB, job, text, 'j', "ID", NULL, FOR_MERGE | FOR_TOP, "this job, not the newest") \
    X(LIST, list, flag, 'l', NULL, NULL, FOR_MERGE, "list the jobs") \
    X(RANKS, ranks, ranks, 'r', "LIST", NULL, FOR_MERGE, \
      "show only these ranks, as in 0-3,7; findings are always shown") \
    X(RECENT, recent, ranks, 0, "LIST", NULL, FOR_MERGE, "these ranks' recent calls") \
    X(TIMELINE, timeline, flag, 0, NULL, NULL, FOR_MERGE, \
      "every event of every log, in time order") \
    X(PROFILE, profile, flag, 0, NULL, NULL, FOR_MERGE, \
      "the time in MPI by call, call site, rank and host") \
    X(ALL_FRAMES, all_frames, flag, 0, NULL, NULL, FOR_MERGE, \
      "also the stack frames inside MPI and libc, and all threads") \
    X(ALL, all, flag, 'a', NULL, NULL, FOR_MERGE, "leave out no finding, group of ranks or stack") \
    X(INTERVAL, interval_ms, duration, 'd', "DURATION", "1s", FOR_TOP, "between updates") \
    X(ONCE, once, flag, '1', NULL, NULL, FOR_TOP, "print once, also on a terminal") \
    X(COLOR, color, when, 0, "auto|always|never", "auto", FOR_MERGE | FOR_TOP, \
      "auto colours a terminal, unless NO_COLOR is set") \
    X(HELP, help, flag, 'h', NULL, NULL, FOR_ANY, "print this text")
/* clang-format on */

/* The choices, in the order of their words. */
enum { OPTIONS_STATE_AUTO, OPTIONS_STATE_MAPPED, OPTIONS_STATE_BUFFERED };
enum { KILL_NEVER, KILL_TIMEOUT, KILL_CERTAIN };
enum { WHEN_AUTO, WHEN_ALWAYS, WHEN_NEVER };

/* `run` and `exec` take all that is for ranks. */
enum { FOR_RANKS = 1, FOR_RUN = 2, FOR_MERGE = 4, FOR_TOP = 8, FOR_DOCTOR = 16, FOR_ANY = 32 };

/* `mpiwhy run` passes a fresh job id to the ranks in this variable. */
#define OPTIONS_JOB_VARIABLE "MPIWHY_JOB"

enum { OPTIONS_DIR_SIZE = 3072, OPTIONS_MIN_TIMEOUT_MS = 100 };

typedef bool option_flag;                   /* takes no value */
typedef bool option_boolean;                /* yes or no; alone, it means yes */
typedef int option_choice;                  /* the index of its word */
typedef int option_when;                    /* a choice for which yes is always, and no never */
typedef uint32_t option_duration;           /* in ms; DURATION_MAX_MS is "never" */
typedef char option_path[OPTIONS_DIR_SIZE]; /* never empty; a leading ~/ is expanded */
typedef const char *option_text;            /* not copied; NULL if not given */
typedef const char *option_ranks;           /* text that the tool parses */

struct options {
#define OPTION_MEMBER(ID, member, type, ...) option_##type member;
    OPTION_LIST(OPTION_MEMBER)
};

#define OPTION_ID(ID, ...) OPTION_##ID,
enum option_id { OPTION_LIST(OPTION_ID) OPTION_COUNT };

struct option_row {
    const char *id, *variable, *value, *fallback, *help;
    enum {
        OPTION_IS_flag,
        OPTION_IS_boolean,
        OPTION_IS_choice,
        OPTION_IS_when,
        OPTION_IS_duration,
        OPTION_IS_path,
        OPTION_IS_text,
        OPTION_IS_ranks,
    } type;
    size_t offset;
    unsigned takers;
    char letter;
};

extern const struct option_row OPTIONS[OPTION_COUNT];

/* Gets one line of printable text, with no "mpiwhy: " and no newline. */
typedef void options_warn_fn(const char *message, void *context);

void options_init(struct options *options);

/* Sets the defaults, then applies the variables. An empty one counts as unset; a bad one keeps
 * the default and is reported to warn, which may be NULL. */
void options_from_environment(struct options *options, options_warn_fn *warn, void *context);

/* Returns false, and changes nothing, when text is not what option_expects() describes. */
bool options_set(struct options *options, enum option_id id, const char *text);

/* The value, as text that options_set takes. It is either lasting text or `room`. */
enum { OPTION_ROOM = 80 };
const char *options_get(const struct options *options, enum option_id id, char room[OPTION_ROOM]);

/* "yes or no" */
const char *option_expects(enum option_id id, char room[OPTION_ROOM]);

#endif
