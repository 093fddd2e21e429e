#include "wrap/errors.h"

#include <string.h>

#include "death/ending.h"
#include "format/fnv.h"
#include "record/tables/log.h"
#include "record/tables/teams.h"
#include "stack/stack.h"
#include "system/keep_errno.h"
#include "watchdog/call_text.h"
#include "wrap/sessions.h"

/* Of the call that the thread was in at that count of progress. */
static _Thread_local struct {
    uint64_t progress;
    char text[80];
} bad_argument;

struct error {
    int error_class;
    char text[MPI_MAX_ERROR_STRING];
};

/* A callback can make a call return any number, and to ask Open MPI about that is an error too. */
static bool is_known_code(int code)
{
    int *last = NULL, found = 0;

    if (library_is_mpich || (code >= 0 && code <= MPI_ERR_LASTCODE))
        return true;
    if (sessions_have_world())
        mpi.Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &found);
    return found && code >= 0 && code <= *last;
}

/* With a long stack of errors, MPICH and MVAPICH read past MPI_MAX_ERROR_STRING, and write on
 * unless they find a zero there. */
bool errors_text(int code, char text[MPI_MAX_ERROR_STRING])
{
    char room[4 * MPI_MAX_ERROR_STRING] = "";
    int length;

    if (mpi.Error_string(code, room, &length) != MPI_SUCCESS)
        return false;
    room[MPI_MAX_ERROR_STRING - 1] = '\0';
    memcpy(text, room, MPI_MAX_ERROR_STRING);
    return true;
}

static struct error error_of(int code)
{
    struct error error = { .error_class = code, .text = "a code that MPI does not know" };

    if (is_known_code(code)) {
        mpi.Error_class(code, &error.error_class);
        errors_text(code, error.text);
    }
    return error;
}

static struct textbuf begin_note(void)
{
    bad_argument.progress = recorder_self->slot->progress;
    return textbuf_on(bad_argument.text, sizeof bad_argument.text);
}

void errors_note_rank(int rank, int size)
{
    struct textbuf text = begin_note();

    textbuf_add(&text, "; rank ");
    textbuf_add_int(&text, rank);
    textbuf_add(&text, " was given, and the last is ");
    textbuf_add_int(&text, size - 1);
}

void errors_note_count(int64_t count)
{
    struct textbuf text = begin_note();

    textbuf_add(&text, "; the count given was ");
    textbuf_add_int(&text, count);
}

static const struct state_call *current_call(void)
{
    return recorder_self && recorder_self->frame ? recorder_self->current : NULL;
}

void errors_record_fatal(int code, const char *function)
{
    const struct state_call *call = current_call();
    struct error error = error_of(code);
    char words[ENDING_CALL_MAX];
    struct textbuf text = textbuf_on(words, sizeof words);

    if (call)
        call_text(recorder.state, call, &text);
    else if (function)
        textbuf_add(&text, function);
    if (call && bad_argument.progress == recorder_self->slot->progress)
        textbuf_add(&text, bad_argument.text);
    ending_mpi_error(error.error_class, error.text, words, call ? call->site : 0);
}

/* The kind of handle that MPI has refused, or NULL. Libraries try operators to see which work. */
static const char *refused_handle(int error_class)
{
    switch (error_class) {
    case MPI_ERR_COMM:
        return "communicator";
    case MPI_ERR_WIN:
        return "window";
    case MPI_ERR_REQUEST:
        return "request";
    case MPI_ERR_TYPE:
        return "datatype";
    case MPI_ERR_GROUP:
        return "group";
    default:
        return NULL;
    }
}

/* `site` is 0 for a call that we do not wrap. */
static void log_returned(const char *function, uint64_t site, int code)
{
    KEEP_ERRNO;
    struct error error = error_of(code);
    uint64_t place = fnv_add(site, function, strlen(function));
    struct event event;

    if (log_begin_counted(&event, EVENT_mpi_error, team_mix(place, (uint64_t)error.error_class))) {
        uint64_t frames[STACK_MAX_FRAMES];

        event_add_text(&event, FIELD_call, function);
        event_add_int(&event, FIELD_class, error.error_class);
        /* Python raises an exception, which a script cannot overlook. */
        if (site && !(site & STACK_SCRIPT_BIT))
            event_add_text(&event, FIELD_refused, refused_handle(error.error_class));
        if (site)
            event_add_hex(&event, FIELD_site, site);
        event_add_addresses(&event, FIELD_stack, frames, stack_of_self(frames, STACK_MAX_FRAMES));
        event_add_text(&event, FIELD_text, error.text);
        log_append(&event);
    }
}

void errors_log_returned(enum call_id call, uint64_t site, int code)
{
    log_returned(call_name(call), site, code);
}

void errors_log_unwrapped(const char *function, int code)
{
    if (function && !current_call())
        log_returned(function, 0, code);
}
