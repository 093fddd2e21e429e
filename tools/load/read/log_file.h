/* A log's lines, from its `start` line on. A zeroed struct is ready, and serves one log after
 * another. Only `text` needs freeing. */
#ifndef MPIWHY_LOAD_READ_LOG_FILE_H
#define MPIWHY_LOAD_READ_LOG_FILE_H

#include "base/array.h"
#include "load/read/state_file.h"

/* Well above what a rank writes, since editors add to a file. */
enum { LOG_FILE_BYTES_MAX = 2 * 1024 * 1024 };

struct log_file {
    ARRAY(char) text;
    struct event_reader lines;
    struct origin origin;
    size_t malformed, first_malformed_line;
    size_t cut_line, joined_line; /* 0: none */
};

/* Reads at most `wanted` bytes, and goes past the `start` line. */
bool log_file_open(struct log_file *file, const struct input *input, size_t wanted,
                   struct complaint *complaint);
/* The same lines from the record that `record` has open, which has no `start` line. False if it
 * holds no events, as in format 1. Without `details`, lines of that class may be missing. */
bool log_file_from_record(struct log_file *file, struct state_file *record, bool details);

bool log_file_has_more(const struct log_file *file);

/* Takes one line. False if it is no event. */
bool log_file_read_one(struct log_file *file, struct event_line *line);

/* False, with a complaint, if some of the lines taken were no events. */
bool log_file_is_whole(const struct log_file *file, struct complaint *complaint);

/* The next line that is not empty, judged without parsing it. */
struct log_peek {
    enum event_class class;
    const char *text; /* from its kind to its newline; may be NULL for CLASS_OTHER */
    size_t length;
};

struct log_peek log_file_peek(struct log_file *file);
void log_file_skip(struct log_file *file, struct log_peek peek);

#endif
