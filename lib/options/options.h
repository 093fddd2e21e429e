/* Every option, in one table. A row gives the member of struct options, the flag (the ID in
 * lower case, with hyphens, up to any _OF_), the default, the line of --help and, with FOR_RANKS,
 * the variable MPIWHY_ID, which is passed on to ranks and spawned worlds. Nothing here allocates,
 * prints, changes errno or depends on the locale. */
#ifndef MPIWHY_OPTIONS_OPTIONS_H
#define MPIWHY_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ID, member, type, short flag, value (a choice lists its words), default, who takes it, help */
/* clang-format off */
#define OPTION_LIST(X) \
    X(DIR, dir, path, 0, "DIR", "mpiwhy-logs", FOR_RANKS | FOR_DOCTOR, \
      "where logs go; it may hold {user}, {job} and {date}") \
    X(TIMEOUT, timeout_ms, duration, 0, "DURATION", "60s", FOR_RANKS | FOR_DOCTOR, \
      "how long without progress is a stall: 90, 1.5m, 01:30:00") \
    X(STATE, state, choice, 0, "auto|mapped|buffered", "auto", FOR_RANKS, \
      "how records get to disk; auto buffers on network file systems") \
    X(VERIFY_IO, verify_io, boolean, 0, NULL, "no", FOR_RANKS, "read back what MPI-IO wrote") \
    X(LAST_WORDS, last_words, boolean, 0, NULL, "yes", FOR_RANKS, \
      "keep a failing rank's exception or error message; no keeps no text") \
    X(STRICT, strict, boolean, 0, NULL, "no", FOR_RANKS, \
      "no buffering, so that a latent deadlock happens on a small run") \
    X(KILL, kill, choice, 0, "never|timeout|certain", "never", FOR_RANKS, \
      "end the job when no rank has progressed for the timeout,\n" \
      "or as soon as it is certain to hang") \
    X(REPORT, report, choice, 0, "auto|never|unstored", "auto", FOR_RANKS, \
      "auto prints a failed job's verdict on its standard error;\n" \
      "unstored only if its logs cannot be written") \
    X(DISABLE, disable, boolean, 0, NULL, "no", FOR_RANKS, "record nothing, and print nothing") \
    X(EXCLUDE, exclude, line, 0, "PATTERNS", OPTIONS_NONE, FOR_RANKS, \
      "programs not to record, as in 'vasp*:/opt/bin/*'") \
    X(SUPPORT_GROUP, support_group, line, 0, "GROUP", OPTIONS_NONE, FOR_RANKS, \
      "a group that may read the logs") \
    X(CONFIG, config, line, 0, "FILE", "PREFIX/etc/mpiwhy.conf", FOR_RANKS, \
      "the site's defaults, or none") \
    X(FAIL_ON_ERROR, fail_on_error, boolean, 0, NULL, "no", FOR_RUN, \
      "exit 1 if the job exits 0 but there is an error finding") \
    X(FORMAT, format, choice, 'f', "text|json|html|dot", "text", FOR_MERGE, \
      "html is one file for a ticket; dot is for Graphviz") \
    X(FORMAT_OF_JOBS, jobs_format, choice, 'f', "text|json|csv|html", "text", FOR_JOBS, \
      "csv is for a spreadsheet; html is one page with plots") \
    X(FORMAT_OF_COMPARE, compare_format, choice, 'f', "text|json|html", "text", FOR_COMPARE, \
      "html is one file for a ticket") \
    X(OUTPUT, output, text, 'o', "FILE", NULL, FOR_MERGE | FOR_JOBS | FOR_COMPARE, \
      "write there; its suffix chooses the format if none is given") \
    X(OUTPUT_OF_BUNDLE, bundle, text, 'o', "FILE", NULL, FOR_BUNDLE, \
      "write there, not to mpiwhy-JOB.tar.gz") \
    X(JOB, job, text, 'j', "ID", NULL, FOR_MERGE | FOR_TOP | FOR_BUNDLE, \
      "this job, not the newest") \
    X(BY, by, choice, 0, "cause|program|host|user", NULL, FOR_JOBS, \
      "sum up the jobs and the core-hours lost") \
    X(SINCE, since_ms, age, 0, "DURATION", NULL, FOR_JOBS, "only jobs this recent: 12h, 30d") \
    X(OLDER_THAN, older_than_ms, age, 0, "DURATION", NULL, FOR_CLEAN, \
      "only jobs that ended this long ago: 12h, 30d") \
    X(FAILED, failed, flag, 0, NULL, NULL, FOR_CLEAN, "also the logs of failed jobs") \
    X(DRY_RUN, dry_run, flag, 'n', NULL, NULL, FOR_CLEAN, "list what would go; delete nothing") \
    X(STATIC, static_link, flag, 0, NULL, NULL, FOR_LIB, \
      "print the link flags for a program with a static MPI") \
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
    X(COLOR, color, when, 0, "auto|always|never", "auto", \
      FOR_MERGE | FOR_TOP | FOR_JOBS | FOR_COMPARE, \
      "auto colours a terminal, unless NO_COLOR is set") \
    X(HELP, help, flag, 'h', NULL, NULL, FOR_ANY, "print this text")
/* clang-format on */

/* The choices, in the order of their words. */
enum { OPTIONS_STATE_AUTO, OPTIONS_STATE_MAPPED, OPTIONS_STATE_BUFFERED };
enum { KILL_NEVER, KILL_TIMEOUT, KILL_CERTAIN };
enum { REPORT_AUTO, REPORT_NEVER, REPORT_UNSTORED };
enum { JOBS_AS_TEXT, JOBS_AS_JSON, JOBS_AS_CSV, JOBS_AS_HTML };
enum { COMPARE_AS_TEXT, COMPARE_AS_JSON, COMPARE_AS_HTML };
enum { BY_CAUSE, BY_PROGRAM, BY_HOST, BY_USER };
enum { WHEN_AUTO, WHEN_ALWAYS, WHEN_NEVER };

/* `run` and `exec` take all that is for ranks. */
enum {
    FOR_RANKS = 1 << 0,
    FOR_RUN = 1 << 1,
    FOR_MERGE = 1 << 2,
    FOR_TOP = 1 << 3,
    FOR_DOCTOR = 1 << 4,
    FOR_JOBS = 1 << 5,
    FOR_CLEAN = 1 << 6,
    FOR_BUNDLE = 1 << 7,
    FOR_COMPARE = 1 << 8,
    FOR_LIB = 1 << 9,
    FOR_ANY = 1 << 10,
};

/* An empty variable counts as unset, so it takes a word to undo a site's setting. */
#define OPTIONS_NONE "none"

/* `mpiwhy run` passes a fresh job id to the ranks in this variable. */
#define OPTIONS_JOB_VARIABLE "MPIWHY_JOB"

enum { OPTIONS_DIR_SIZE = 3072, OPTIONS_LINE_SIZE = 2048, OPTIONS_MIN_TIMEOUT_MS = 100 };

typedef bool option_flag;                    /* takes no value */
typedef bool option_boolean;                 /* yes or no; alone, it means yes */
typedef int option_choice;                   /* the index of its word */
typedef int option_when;                     /* a choice for which yes is always, and no never */
typedef uint32_t option_duration;            /* in ms; DURATION_MAX_MS is "never" */
typedef char option_path[OPTIONS_DIR_SIZE];  /* never empty; a leading ~/ is expanded */
typedef uint64_t option_age;                 /* in ms, from 0 to 100 years */
typedef char option_line[OPTIONS_LINE_SIZE]; /* empty for OPTIONS_NONE */
typedef const char *option_text;             /* not copied; NULL if not given */
typedef const char *option_ranks;            /* text that the tool parses */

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
        OPTION_IS_age,
        OPTION_IS_path,
        OPTION_IS_line,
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

/* Sets the defaults, then applies the site file, then the variables. An empty value counts as
 * unset; a bad one changes nothing and is reported to warn, which may be NULL. */
void options_from_environment(struct options *options, options_warn_fn *warn, void *context);

/* Returns false, and changes nothing, when text is not what option_expects() describes. */
bool options_set(struct options *options, enum option_id id, const char *text);

/* The value, as text that options_set takes. It is either lasting text or `room`. */
enum { OPTION_ROOM = 80 };
const char *options_get(const struct options *options, enum option_id id, char room[OPTION_ROOM]);

/* "yes or no" */
const char *option_expects(enum option_id id, char room[OPTION_ROOM]);

#endif
