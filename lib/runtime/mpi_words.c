#include "runtime/mpi_words.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "files/descriptor.h"
#include "record/tables/log.h"
#include "runtime/call_count.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum {
    TEXT_BYTES = 3400,
    FIRST_BYTES = 1600, /* are never pushed out: the first complaint is often the cause */
    LINE_BYTES = 400,
    WRITE_BYTES_MAX = 8192,
    LOGGED_EARLY_MAX = 12,
};

static const char SEPARATOR[] = " | ";
/* Open MPI sends its help texts, between two of these, for the launcher to print. */
static const char HELP_RULE[] =
    "--------------------------------------------------------------------------\n";
static const char *const FATAL[] = { "Fatal error", "An error occurred in", "Assertion", "Abort(",
                                     "MPI_Abort",   "error in mca_",        "UCX ERROR" };
static const char *const COMPLAINTS[] = { "ERROR", "rror", "errno", "ailed", "nable to", "annot" };

static bool is_on;
static atomic_flag is_busy = ATOMIC_FLAG_INIT;

static struct {
    uint64_t call_count;
    char text[TEXT_BYTES + 1];
    size_t length;
    char line[LINE_BYTES + 1]; /* that has no end yet */
    size_t line_length;
    bool is_new;
    unsigned times_logged;
} words;

void mpi_words_start(void)
{
    is_on = true;
}

static bool is_calling(void)
{
    return recorder_self && recorder_self->frame;
}

bool mpi_words_call_is_open(void)
{
    return is_calling() || (recorder.state && recorder.state->threads[0].phase == STATE_INSIDE);
}

static bool has_any(const char *text, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, phrases[i]))
            return true;
    return false;
}

static void make_room(size_t needed)
{
    while (words.length + needed > TEXT_BYTES) {
        char *from = strstr(words.text + FIRST_BYTES, SEPARATOR);
        char *to = from ? strstr(from + 1, SEPARATOR) : NULL;
        if (!to)
            return;
        memmove(from, to, strlen(to) + 1);
        words.length -= (size_t)(to - from);
    }
}

/* UCX, Open MPI and others begin with the time, the host and the process, in brackets. */
static const char *past_labels(const char *line)
{
    const char *at = line;
    for (int depth = 0; *at && (depth > 0 || strchr("[ *-=", *at)); at++)
        depth += (*at == '[') - (*at == ']');
    return at;
}

/* Returns whether the line announces a failure. */
static bool end_line(void)
{
    words.line_length -= words.line_length && words.line[words.line_length - 1] == ' ';
    words.line[words.line_length] = '\0';
    const char *line = past_labels(words.line);
    words.line_length = 0;
    size_t length = strlen(line);
    if (length == 0 || strstr(words.text, line) || strncmp(line, "mpiwhy: ", 8) == 0)
        return false;
    make_room(length + strlen(SEPARATOR));
    if (words.length + length + strlen(SEPARATOR) > TEXT_BYTES)
        return false;
    char *end = stpcpy(words.text + words.length, words.length ? SEPARATOR : "");
    words.length = (size_t)(stpcpy(end, line) - words.text);
    words.is_new = true;
    return has_any(line, FATAL, LENGTH(FATAL));
}

static bool add(const char *bytes, size_t length)
{
    bool is_fatal = false;
    for (size_t i = 0; i < length; i++) {
        char c = (unsigned char)bytes[i] < ' ' ? ' ' : bytes[i];
        bool follows_blank = !words.line_length || words.line[words.line_length - 1] == ' ';
        if (bytes[i] == '\n')
            is_fatal |= end_line();
        else if (words.line_length < LINE_BYTES && !(c == ' ' && follows_blank))
            words.line[words.line_length++] = c;
    }
    return is_fatal;
}

static void follow_call(void)
{
    if (words.call_count == call_count_now())
        return;
    words.call_count = call_count_now();
    words.text[0] = '\0';
    words.length = words.line_length = 0;
    words.is_new = false;
}

static void log_words(void)
{
    static struct event event;
    event_begin(&event, EVENT_mpi_wrote);
    event_add_int(&event, FIELD_progress, (int64_t)recorder.state->threads[0].progress);
    event_add_text(&event, FIELD_text, words.text);
    log_append(&event);
    words.is_new = false;
    words.times_logged++;
}

/* The help text in a message to the launcher, which a thread of the library's own sends. */
static const char *find_help(const char *bytes, size_t *length)
{
    const char *start = memmem(bytes, *length, HELP_RULE, strlen(HELP_RULE));
    if (start)
        *length = strnlen(start, *length - (size_t)(start - bytes));
    return start;
}

bool mpi_words_written(int descriptor, const void *bytes, size_t length)
{
    bool is_stream = descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
    if (!is_on || !mpi_words_call_is_open())
        return false;
    bool is_starting = recorder.state->summary.stage == STATE_INITIALIZING;
    if (is_stream && !is_calling() && !is_starting)
        return false;
    if (!is_stream && ((is_calling() && !is_starting) || length > WRITE_BYTES_MAX ||
                       descriptor_file(descriptor) || !(bytes = find_help(bytes, &length))))
        return false;
    if (atomic_flag_test_and_set(&is_busy))
        return false;
    size_t kept = length < WRITE_BYTES_MAX ? length : WRITE_BYTES_MAX;
    follow_call();
    bool is_urgent = add((const char *)bytes + length - kept, kept) || !is_stream;
    is_urgent &= words.is_new && words.times_logged < LOGGED_EARLY_MAX;
    if (is_urgent)
        log_words();
    atomic_flag_clear(&is_busy);
    return is_urgent;
}

void mpi_words_log(bool only_complaint)
{
    if (!is_on || !mpi_words_call_is_open() || atomic_flag_test_and_set(&is_busy))
        return;
    follow_call();
    if (!only_complaint)
        end_line();
    bool takes_back = !words.length && words.times_logged;
    if (only_complaint ? words.is_new && words.times_logged < LOGGED_EARLY_MAX &&
                             has_any(words.text, COMPLAINTS, LENGTH(COMPLAINTS))
                       : words.is_new || takes_back)
        log_words();
    atomic_flag_clear(&is_busy);
}
