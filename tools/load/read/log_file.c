#include "load/read/log_file.h"

#include "base/file.h"

#include <string.h>

bool log_file_open(struct log_file *file, const struct input *input, size_t wanted,
                   struct complaint *complaint)
{
    file->malformed = file->cut_line = file->joined_line = 0;
    struct open_input opened;
    if (input_open(input, &opened) && opened.size <= LOG_FILE_BYTES_MAX) {
        file->text.count = opened.size < wanted ? opened.size : wanted;
        ARRAY_RESERVE(&file->text, file->text.count);
        input_read(&opened, file->text.items, file->text.count, 0);
    }
    input_close(&opened);
    if (opened.error)
        return complain(complaint, "cannot be read: %s", file_error(opened.error));
    if (opened.size > LOG_FILE_BYTES_MAX)
        return complain(complaint, "has %zu bytes, past the limit of %d", opened.size,
                        LOG_FILE_BYTES_MAX);
    if (!opened.size)
        return complain(complaint, "is empty");

    event_reader_init(&file->lines, file->text.items, file->text.count);
    struct event_line line;
    enum event_status status = event_read(&file->lines, &line);
    if (status == EVENT_OK && line.kind == EVENT_start)
        return origin_from_start(&file->origin, &line, complaint);
    return complain(complaint, status == EVENT_OK ? "has lost its first line"
                                                  : "is not an mpiwhy log, or is cut short");
}

/* Puts a detail in the place of each blank line. Returns the end of the text. */
static char *join_details(char *text, const struct state *state, size_t first, size_t details)
{
    const char *detail = state->details, *end = detail + details;
    for (const char *line = state->first_events; line < state->first_events + first;) {
        const char *newline = memchr(line, '\n', (size_t)(state->first_events + first - line));
        const char *next = newline ? newline + 1 : state->first_events + first;
        const char *detail_end =
            newline == line ? memchr(detail, '\n', (size_t)(end - detail)) : NULL;
        if (detail_end) {
            text = mempcpy(text, detail, (size_t)(detail_end - detail));
            detail = detail_end + 1;
        }
        text = mempcpy(text, line, (size_t)(next - line));
        line = next;
    }
    return text;
}

bool log_file_from_record(struct log_file *file, struct state_file *record, bool details)
{
    const struct state *state = record->state;
    size_t first = state_file_read(record, SECTION_first_events);
    size_t latest = state_file_read(record, SECTION_latest_events);

    file->malformed = file->cut_line = file->joined_line = 0;
    size_t apart = details ? state_file_read(record, SECTION_details) : 0;
    char *text = ARRAY_RESERVE(&file->text, first + apart + latest);
    char *end =
        apart ? join_details(text, state, first, apart) : mempcpy(text, state->first_events, first);
    end += state_events_unroll(state->latest_events, latest, state->events.latest_bytes, end);
    file->text.count = (size_t)(end - text);
    event_reader_init(&file->lines, file->text.items, file->text.count);
    return first > 0;
}

bool log_file_has_more(const struct log_file *file)
{
    return file->lines.next < file->lines.end && !file->joined_line;
}

bool log_file_read_one(struct log_file *file, struct event_line *line)
{
    enum event_status status = event_read(&file->lines, line);
    if (status == EVENT_MALFORMED && file->malformed++ == 0)
        file->first_malformed_line = file->lines.line_number;
    if (status == EVENT_CUT)
        file->cut_line = file->lines.line_number;
    if (status == EVENT_OK && line->kind == EVENT_start)
        file->joined_line = file->lines.line_number;
    return status == EVENT_OK && !file->joined_line;
}

bool log_file_is_whole(const struct log_file *file, struct complaint *complaint)
{
    if (file->joined_line)
        return complain(complaint, "has another log joined to it at line %zu", file->joined_line);
    if (file->malformed == 1)
        return complain(complaint, "has a line that is no event: line %zu",
                        file->first_malformed_line);
    if (file->malformed)
        return complain(complaint, "has %zu lines that are no events, from line %zu on",
                        file->malformed, file->first_malformed_line);
    return !file->cut_line ||
           complain(complaint, "is cut short in its last line, line %zu", file->cut_line);
}

struct log_peek log_file_peek(struct log_file *file)
{
    struct event_reader *lines = &file->lines;
    for (; lines->next < lines->end && *lines->next == '\n'; lines->next++)
        lines->line_number++;
    const char *newline = memchr(lines->next, '\n', (size_t)(lines->end - lines->next));
    struct log_peek peek = { CLASS_OTHER };
    if (newline)
        peek.class = event_class_of_line(lines->next, (size_t)(newline - lines->next), &peek.text);
    peek.length = peek.text ? (size_t)(newline + 1 - peek.text) : 0;
    return peek;
}

void log_file_skip(struct log_file *file, struct log_peek peek)
{
    file->lines.next += peek.text + peek.length - file->lines.next;
    file->lines.line_number++;
}
