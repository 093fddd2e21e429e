#include "load/rank_log.h"

#include "base/text.h"
#include "load/file.h"

#include <limits.h>
#include <string.h>

/* The `start` line may come after a mail's header or the like, but within this many bytes. */
enum { START_BYTES = 2 * EVENT_LINE_MAX, MAPPINGS_MAX = 4096 };

/* Addresses wait for the end of the log, since an object may be named after its first use. */
struct unresolved {
    size_t event;
    uint64_t site;
    size_t first_frame, depth;
};

struct log_scratch {
    ARRAY(char) text;
    ARRAY(struct job_event) events;
    ARRAY(struct unresolved) unresolved;
    ARRAY(uint64_t) frames;
    ARRAY(struct mapping) mappings;
    ARRAY(struct script_line) scripts;
    struct map repeated; /* from repeat-key to event */
};

struct log_scratch *log_scratch_create(void)
{
    return xcalloc(1, sizeof(struct log_scratch));
}

void log_scratch_destroy(struct log_scratch *scratch)
{
    ARRAY_FREE(&scratch->text);
    ARRAY_FREE(&scratch->events);
    ARRAY_FREE(&scratch->unresolved);
    ARRAY_FREE(&scratch->frames);
    ARRAY_FREE(&scratch->mappings);
    ARRAY_FREE(&scratch->scripts);
    map_free(&scratch->repeated);
    free(scratch);
}

static bool read_text(struct log_scratch *scratch, const struct input *input, size_t wanted,
                      struct complaint *complaint)
{
    struct open_input opened;
    if (input_open(input, &opened) && opened.size <= RANK_LOG_BYTES_MAX) {
        scratch->text.count = opened.size < wanted ? opened.size : wanted;
        ARRAY_RESERVE(&scratch->text, scratch->text.count);
        input_read(&opened, scratch->text.items, scratch->text.count, 0);
    }
    input_close(&opened);
    if (opened.error)
        return complain(complaint, "cannot be read: %s", file_error(opened.error));
    if (opened.size > RANK_LOG_BYTES_MAX)
        return complain(complaint, "has %zu bytes, past the limit of %d", opened.size,
                        RANK_LOG_BYTES_MAX);
    return opened.size || complain(complaint, "is empty");
}

/* Leaves `lines` after the `start` line. */
static bool read_start(struct log_scratch *scratch, struct event_reader *lines,
                       struct origin *origin, struct complaint *complaint)
{
    const char *text = scratch->text.items;
    if (scratch->text.count >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
        return complain(complaint, "was saved as UTF-16: save it as UTF-8");

    event_reader_init(lines, scratch->text.items, scratch->text.count);
    struct event_line line;
    enum event_status status = EVENT_MALFORMED;
    while (status == EVENT_MALFORMED)
        status = event_read(lines, &line);
    if (status == EVENT_OK && strcmp(line.kind, EVENT_KIND_START) == 0)
        return origin_from_start(origin, &line, complaint);
    return complain(complaint, status == EVENT_OK ? "has lost its first line"
                                                  : "is not an mpiwhy log, or is cut short");
}

bool rank_log_origin(const struct input *input, struct origin *origin, struct complaint *complaint)
{
    struct log_scratch *scratch = log_scratch_create();
    struct event_reader lines;
    bool found = read_text(scratch, input, START_BYTES, complaint) &&
                 read_start(scratch, &lines, origin, complaint);
    log_scratch_destroy(scratch);
    return found;
}

static bool is_kind(const struct event_line *line, const char *kind)
{
    return line->kind[0] == kind[0] && strcmp(line->kind, kind) == 0;
}

static const char *program_in(const struct event_line *line)
{
    return is_kind(line, "program") ? event_get_text(line, "path") : NULL;
}

const char *rank_log_program(const struct input *input, struct arena *arena)
{
    struct log_scratch *scratch = log_scratch_create();
    struct complaint ignored = { "" };
    const char *program = NULL;
    if (read_text(scratch, input, RANK_LOG_BYTES_MAX, &ignored)) {
        struct event_reader lines;
        struct event_line line;
        event_reader_init(&lines, scratch->text.items, scratch->text.count);
        for (enum event_status status = EVENT_OK; !program && status != EVENT_END;) {
            status = event_read(&lines, &line);
            program = status == EVENT_OK ? program_in(&line) : NULL;
        }
    }
    program = text_safe(arena, program ? program : "");
    log_scratch_destroy(scratch);
    return program;
}

static void add_object(struct reader *reader, const struct event_line *line)
{
    const char *path = event_get_text(line, "path");
    const char *build_id = event_get_text(line, "build-id");
    if (!path || reader->log->mappings.count == MAPPINGS_MAX)
        return;
    if (!build_id || build_id[strspn(build_id, "0123456789abcdefABCDEF")])
        build_id = "";
    void **object = map_slot(&reader->objects, hash_text(hash_text(0, path), build_id));
    if (!*object)
        *object = symbols_object(reader->symbols, path, build_id);
    struct mapping mapping = {
        .start = event_get_hex(line, "start", 0),
        .end = event_get_hex(line, "end", 0),
        .bias = event_get_hex(line, "bias", 0),
        .object = *object,
    };
    ARRAY_PUSH(&reader->log->mappings, mapping);
}

static void add_script(struct reader *reader, const struct event_line *line)
{
    int64_t number = event_get_int(line, "line", 0);
    struct script_line script = {
        .address = event_get_hex(line, "address", 0),
        .place = symbols_script(reader->symbols, LANGUAGE_PYTHON, event_get_text(line, "function"),
                                event_get_text(line, "file"),
                                number > 0 && number <= INT_MAX ? (int)number : 0),
    };
    ARRAY_PUSH(&reader->log->scripts, script);
}

/* Takes the field out of the line, and returns whether it was there. */
static bool remove_field(struct event_line *line, const char *key)
{
    size_t kept = 0;
    for (size_t i = 0; i < line->field_count; i++)
        if (line->fields[i].key[0] != key[0] || strcmp(line->fields[i].key, key) != 0)
            line->fields[kept++] = line->fields[i];
    bool removed = kept < line->field_count;
    line->field_count = kept;
    return removed;
}

static void take_addresses(struct log_scratch *log, struct event_line *line)
{
    struct unresolved later = {
        .event = log->events.count,
        .site = event_get_hex(line, "site", 0),
        .first_frame = log->frames.count,
    };
    ARRAY_RESERVE(&log->frames, log->frames.count + STATE_STACK_FRAMES);
    later.depth = event_get_addresses(line, "stack", log->frames.items + log->frames.count,
                                      STATE_STACK_FRAMES);
    log->frames.count += later.depth;
    if (later.site)
        remove_field(line, "site");
    if (later.depth)
        remove_field(line, "stack");
    if (later.site || later.depth)
        ARRAY_PUSH(&log->unresolved, later);
}

static const struct event_field *share_fields(struct reader *reader, const struct event_line *line)
{
    uint64_t key = line->field_count;
    for (size_t i = 0; i < line->field_count; i++)
        key = hash_text(hash_text(key, line->fields[i].key), line->fields[i].value);
    void **slot = map_slot(&reader->fields, key);
    if (!*slot) {
        struct event_field *fields =
            ARENA_ARRAY(&reader->arena, struct event_field, line->field_count);
        for (size_t i = 0; i < line->field_count; i++) {
            fields[i].key = reader_text(reader, line->fields[i].key, EVENT_LINE_MAX);
            fields[i].value = reader_text(reader, line->fields[i].value, EVENT_LINE_MAX);
        }
        *slot = fields;
    }
    return *slot;
}

/* Returns true if the line only counts an earlier event. */
static bool fold_repeat(struct log_scratch *log, struct event_line *line, uint64_t *repeats)
{
    uint64_t key = event_get_hex(line, "repeat-key", 0);
    if (!remove_field(line, "repeat-key") || is_kind(line, "stall") || is_kind(line, "wait-ended"))
        return false;
    int64_t count = event_get_int(line, "repeat", 1);
    *repeats = count > 1 ? (uint64_t)count : 1;
    remove_field(line, "repeat");

    size_t first = 0;
    if (map_get_index(&log->repeated, key, &first)) {
        if (log->events.items[first].repeats < *repeats)
            log->events.items[first].repeats = *repeats;
        return true;
    }
    if (is_kind(line, "repeats"))
        return true;
    map_put_index(&log->repeated, key, log->events.count);
    return false;
}

/* The byte after the first `byte`, or NULL. */
static char *after(char *text, const char *end, char byte)
{
    char *found = text ? memchr(text, byte, (size_t)(end - text)) : NULL;
    return found ? found + 1 : NULL;
}

static bool is_detail(const char *kind, size_t left)
{
    static const char *const details[] = { "recent ", "thread ", "pending ", "awaits ",
                                           "in-call " };
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (left > strlen(details[i]) && memcmp(kind, details[i], strlen(details[i])) == 0)
            return true;
    return false;
}

/* They are most of a stalled rank's log, so they are passed over without being parsed. */
static void skip_details(struct event_reader *lines)
{
    for (;;) {
        char *next = after(lines->next, lines->end, '\n');
        char *kind = next ? after(after(lines->next, next, ' '), next, ' ') : NULL;
        if (!kind || !is_detail(kind, (size_t)(next - kind)))
            return;
        lines->next = next;
        lines->line_number++;
    }
}

static void add_line(struct reader *reader, struct event_line *line)
{
    struct job_event event = { .time = line->time, .repeats = 1 };
    if (is_kind(line, "object")) {
        add_object(reader, line);
    } else if (is_kind(line, "script")) {
        add_script(reader, line);
    } else if (!fold_repeat(reader->log, line, &event.repeats)) {
        take_addresses(reader->log, line);
        event.kind = reader_text(reader, line->kind, EVENT_LINE_MAX);
        event.fields = share_fields(reader, line);
        event.field_count = line->field_count;
        ARRAY_PUSH(&reader->log->events, event);
    }
}

static void read_lines(struct reader *reader, struct rank *rank, struct event_reader *lines,
                       struct complaint *complaint)
{
    struct event_line line;
    size_t malformed = 0;
    size_t first_malformed = 0;
    bool detailed = reader->detailed || rank->life == RANK_NO_STATE;
    enum event_status status = EVENT_OK;
    while ((status = event_read(lines, &line)) != EVENT_END && status != EVENT_CUT) {
        if (status == EVENT_MALFORMED) {
            first_malformed = malformed++ ? first_malformed : lines->line_number;
        } else if (is_kind(&line, EVENT_KIND_START)) {
            complain(complaint, "has another log joined to it at line %zu", lines->line_number);
            return;
        } else {
            add_line(reader, &line);
        }
        if (!detailed)
            skip_details(lines);
    }
    if (malformed == 1)
        complain(complaint, "has a line that is no event: line %zu", first_malformed);
    if (malformed > 1)
        complain(complaint, "has %zu lines that are no events, from line %zu on", malformed,
                 first_malformed);
    if (status == EVENT_CUT)
        complain(complaint, "is cut short in its last line, line %zu", lines->line_number);
}

#define KEEP(reader, array)                                                                        \
    arena_copy(&(reader)->arena, (array)->items, (array)->count, ARRAY_ITEM_SIZE(array))

static void keep_log(struct reader *reader, struct rank *rank)
{
    struct log_scratch *log = reader->log;
    ARRAY_SORT(&log->scripts, script_line_compare);
    struct address_map *addresses = &rank->details->addresses;
    *addresses = (struct address_map){
        .mappings = KEEP(reader, &log->mappings),
        .mapping_count = (uint32_t)log->mappings.count,
        .scripts = KEEP(reader, &log->scripts),
        .script_count = (uint32_t)log->scripts.count,
    };
    for (size_t i = 0; i < log->unresolved.count; i++) {
        const struct unresolved *later = &log->unresolved.items[i];
        struct job_event *event = &log->events.items[later->event];
        if (later->site)
            event->site = reader_stack(reader, rank, &later->site, 1)->frames[0];
        if (later->depth)
            event->stack =
                reader_stack(reader, rank, log->frames.items + later->first_frame, later->depth);
    }
    rank->events = KEEP(reader, &log->events);
    rank->event_count = log->events.count;
}

bool rank_log_read(struct reader *reader, struct rank *rank, struct complaint *complaint)
{
    struct log_scratch *log = reader->log;
    struct event_reader lines;
    struct origin origin;
    if (!read_text(log, &rank->details->input.log, RANK_LOG_BYTES_MAX, complaint) ||
        !read_start(log, &lines, &origin, complaint) ||
        !origin_is(&origin, rank->details->world, rank->number, complaint))
        return false;
    if (rank->life == RANK_NO_STATE)
        reader_set_origin(reader, rank, &origin);

    log->events.count = log->unresolved.count = log->frames.count = 0;
    log->mappings.count = log->scripts.count = 0;
    map_free(&log->repeated);
    read_lines(reader, rank, &lines, complaint);
    keep_log(reader, rank);
    return true;
}
