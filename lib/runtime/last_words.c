#include "runtime/last_words.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "format/ascii.h"
#include "format/textbuf.h"
#include "record/tables/log.h"
#include "runtime/call_count.h"
#include "runtime/cxx_exception.h"
#include "runtime/mpi_words.h"
#include "runtime/output.h"
#include "runtime/python_exception.h"
#include "runtime/unwritten.h"
#include "stack/frames.h"
#include "stack/peek.h"
#include "stack/python.h"
#include "system/libc.h"
#include "system/task.h"

enum {
    /* An error path may tell the other ranks, and wait for them, before it ends. */
    ERROR_PATH_CALLS = 2,
    HANDLER_CALLS = 8,
    ALLOCATION_STACKS_MAX = 64,
};

static bool is_on;
static uint64_t abort_message; /* the address of glibc's pointer to it */
static int (*holds_python_lock)(void);
static struct reason python;

static struct {
    _Atomic size_t bytes; /* 0: the latest large one succeeded */
    pid_t tid;
    struct reason reason;
} refused;

static struct {
    struct reason reason;
    struct output_error output;
    size_t refused_bytes;
    bool shows_output, lacks_input, input_ended;
    bool is_pending, is_provisional, was_logged;
} words;

void last_words_start(void)
{
    abort_message = (uintptr_t)dlsym(RTLD_DEFAULT, "__abort_msg");
    holds_python_lock = dlsym(RTLD_DEFAULT, "PyGILState_Check");
    unwritten_prepare();
    dlerror();
    cxx_exception_start();
    mpi_words_start();
    is_on = true;
}

bool last_words_note_python(void)
{
    int (*is_running)(void) =
        is_on && holds_python_lock ? PYTHON(int, "Py_IsInitialized", void) : NULL;
    if (!is_running || !is_running() || !holds_python_lock())
        return false;
    if (!python_exception_describe(&python))
        python.source = WORDS_NONE;
    return python.source && python.stage == WORDS_UNCAUGHT && !python_frame_of_self();
}

void last_words_note_allocation(size_t refused_bytes)
{
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    static unsigned count;
    if (!refused_bytes && refused.bytes)
        refused.bytes = 0;
    if (!refused_bytes || !is_on || atomic_flag_test_and_set(&is_busy))
        return;
    refused.reason.source = WORDS_ALLOCATION;
    refused.reason.call_count = call_count_now();
    refused.reason.depth = count++ < ALLOCATION_STACKS_MAX
                               ? stack_of_self(refused.reason.frames, STACK_MAX_FRAMES)
                               : 0;
    refused.tid = task_self();
    refused.bytes = refused_bytes;
    atomic_flag_clear(&is_busy);
}

/* glibc keeps it for debuggers, behind its size. */
static bool take_abort_message(void)
{
    uint64_t message = peek_word(abort_message);
    if (!message)
        return false;
    words.reason = (struct reason){ .source = WORDS_ASSERT };
    peek_string(message + sizeof(unsigned), words.reason.text, sizeof words.reason.text);
    words.reason.text[strcspn(words.reason.text, "\n")] = '\0';
    return true;
}

static bool output_quotes_reason(void)
{
    const struct error_lines *lines = &words.output.lines;
    char start[32];
    struct textbuf text = textbuf_on(start, sizeof start);
    textbuf_add_n(&text, words.reason.text, strcspn(words.reason.text, "\n"));
    if (words.reason.source == WORDS_CXX && strstr(lines->text, "terminate called after"))
        return true;
    return *start && (strstr(lines->text, start) || strstr(lines->detail, start));
}

/* Whether the lines are the rank's reason, and not merely the last that it wrote. */
static bool output_is_reason(enum last_words_occasion occasion)
{
    const struct output_error *output = &words.output;
    const struct error_lines *lines = &output->lines;
    if (occasion != LAST_WORDS_GIVING_UP && occasion != LAST_WORDS_ABORTING)
        return lines->likeness == LINE_ERROR && output->calls_since <= ERROR_PATH_CALLS &&
               lines->lines_after == 0 && lines->later_writes == 0;
    if (lines->likeness == LINE_ORDINARY)
        return output->descriptor == STDERR_FILENO && output->calls_since == 0;
    return lines->likeness != LINE_NOTHING && output->calls_since <= ERROR_PATH_CALLS;
}

static bool take_exception(enum last_words_occasion occasion)
{
    bool is_waiting = occasion == LAST_WORDS_WAITING;
    bool is_finalizing = recorder.state->summary.stage >= STATE_FINALIZE_CALLBACKS;
    if (python.source && call_count_since(python.call_count) <= HANDLER_CALLS &&
        (!is_waiting || is_finalizing)) {
        words.reason = python;
        return true;
    }
    if (!cxx_exception_describe(is_waiting ? 0 : task_self(), &words.reason))
        return false;
    uint64_t calls = call_count_since(words.reason.call_count);
    if (words.reason.stage == WORDS_UNWINDING)
        return true;
    if (words.reason.stage == WORDS_HANDLING)
        return (calls <= HANDLER_CALLS || output_quotes_reason()) &&
               (!is_waiting || recorder.state->threads[0].phase != STATE_OUTSIDE);
    if (is_waiting)
        return calls == 0 && is_finalizing;
    /* A program that states another error has got over this one. */
    return occasion == LAST_WORDS_GIVING_UP &&
           (output_is_reason(occasion) ? output_quotes_reason() : calls == 0);
}

/* Launchers give /dev/null to all ranks but the first. */
static bool lacks_input(void)
{
    struct stat status;
    return recorder.state->summary.mpi_rank != 0 && libc.fstat(STDIN_FILENO, &status) == 0 &&
           S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

static void take_reason(enum last_words_occasion occasion)
{
    if (occasion == LAST_WORDS_ABORTING && take_abort_message())
        return;
    if (occasion != LAST_WORDS_ENDED && take_exception(occasion)) {
        /* A handler may print more of an exception than what() gives; std::terminate does not. */
        const char *printed = words.output.lines.text, *text = words.reason.text;
        const char *quoted = *text ? strstr(printed, text) : NULL;
        if (quoted && words.reason.source == WORDS_CXX && strlen(quoted) > strlen(text) &&
            !text_starts_with(printed, "terminate called"))
            memcpy(words.reason.text, quoted, strlen(quoted) + 1);
        return;
    }
    words.reason = (struct reason){ .source = WORDS_NONE };
    if (words.refused_bytes)
        words.reason = refused.reason;
    if (output_is_reason(occasion) &&
        (!words.refused_bytes || words.output.lines.likeness > LINE_BARE_MARK)) {
        words.reason.source = WORDS_OUTPUT;
        memcpy(words.reason.text, words.output.lines.text, sizeof words.reason.text);
    }
}

void last_words_gather(enum last_words_occasion occasion)
{
    bool is_own_end = occasion != LAST_WORDS_ENDED && occasion != LAST_WORDS_WAITING;
    mpi_words_log(!is_own_end);
    if (!is_on || (!is_own_end && words.was_logged))
        return;
    words.output = (struct output_error){ .calls_since = 0 };
    if (occasion != LAST_WORDS_WAITING)
        output_find_error(&words.output);
    bool was_just_refused = occasion != LAST_WORDS_ENDED && refused.bytes &&
                            call_count_since(refused.reason.call_count) <= ERROR_PATH_CALLS;
    words.refused_bytes =
        was_just_refused && (!is_own_end || refused.tid == task_self()) ? refused.bytes : 0;
    take_reason(occasion);
    if (!is_own_end && words.reason.source == WORDS_ALLOCATION)
        words.reason.source = WORDS_NONE;

    enum error_likeness likeness = words.output.lines.likeness;
    bool is_last_line = occasion == LAST_WORDS_GIVING_UP && !words.reason.source && likeness &&
                        words.output.calls_since == 0;
    words.shows_output =
        words.reason.source == WORDS_OUTPUT ||
        (is_own_end && occasion != LAST_WORDS_LEAVING && words.reason.source != WORDS_ASSERT &&
         words.reason.source != WORDS_PYTHON && !output_quotes_reason() &&
         (likeness == LINE_ERROR || is_last_line));
    /* The watchdog has descriptors of its own. */
    words.lacks_input = occasion != LAST_WORDS_WAITING && lacks_input();
    words.input_ended = words.lacks_input && feof_unlocked(stdin);
    words.is_pending =
        words.reason.source || words.shows_output || (is_own_end && words.input_ended);
    words.is_provisional = !is_own_end && words.is_pending;
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static void add_output(struct event *event)
{
    event_add_int(event, FIELD_descriptor, words.output.descriptor);
    event_add_text(event, FIELD_file, words.output.path);
    if (words.reason.source != WORDS_OUTPUT) {
        event_add_int(event, FIELD_calls_since, (int64_t)words.output.calls_since);
        event_add_text(event, FIELD_wrote, words.output.lines.text);
    }
    event_add_text(event, FIELD_detail, unless_empty(words.output.lines.detail));
}

static void log_words(void)
{
    static struct event event;
    const struct reason *reason = &words.reason;

    frames_note(reason->frames, reason->depth);
    event_begin(&event, EVENT_last_words);
    event_add_text(&event, FIELD_source, WORDS_SOURCE_NAMES[reason->source]);
    if (reason->source == WORDS_CXX || reason->source == WORDS_PYTHON) {
        event_add_text(&event, FIELD_stage, WORDS_STAGE_NAMES[reason->stage]);
        event_add_text(&event, FIELD_type, reason->type);
    }
    if (words.refused_bytes)
        event_add_int(&event, FIELD_refused_bytes, (int64_t)words.refused_bytes);
    if (words.lacks_input)
        event_add_text(&event, FIELD_input, words.input_ended ? "ended" : "none");
    event_add_addresses(&event, FIELD_stack, reason->frames, reason->depth);
    event_add_text(&event, FIELD_text, unless_empty(reason->text));
    if (words.shows_output)
        add_output(&event);
    log_append(&event);
}

static void log_no_words(void)
{
    words.reason = (struct reason){ .source = WORDS_NONE };
    words.refused_bytes = 0;
    words.shows_output = words.lacks_input = words.is_provisional = words.was_logged = false;
    log_words();
}

bool last_words_log(void)
{
    if (!words.is_pending)
        return false;
    words.is_pending = false;
    words.was_logged = true;
    log_words();
    return true;
}

bool last_words_are_provisional(void)
{
    return words.is_provisional;
}

void last_words_withdraw(void)
{
    words.is_pending = false;
    if (words.is_provisional)
        log_no_words();
}
