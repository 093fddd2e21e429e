#include "load/read/reader.h"

#include "base/text.h"
#include "format/last_words.h"
#include "load/read/log_file.h"
#include "load/symbols/names.h"

#include <limits.h>
#include <string.h>

enum { MAPPINGS_MAX = 4096 };

/* Addresses wait for the end of the log, since an object may be named after its first use. */
struct unresolved {
    size_t event;
    uint64_t site;
    size_t first_frame, depth;
};

enum wanted {
    WANTS_LEAST,
    WANTS_THREADS, /* which say where a rank was in a pause that has ended */
    WANTS_ALL,
};

struct log_scratch {
    struct log_file file;
    ARRAY(struct job_event) events;
    ARRAY(struct unresolved) unresolved;
    ARRAY(uint64_t) frames;
    ARRAY(struct mapping) mappings;
    ARRAY(uint32_t) pages;
    ARRAY(struct script_line) scripts;
    size_t referred_to; /* events up to here have their index noted */
    bool in_stall, takes_stacks;
    enum wanted wanted;
    struct map repeated; /* from repeat-key to event */
    ARRAY(const struct job_event *) facts;
    struct map fact_lines, fact_lists; /* of all ranks so far */
};

struct log_scratch *log_scratch_create(void)
{
    return xcalloc(1, sizeof(struct log_scratch));
}

void log_scratch_destroy(struct log_scratch *scratch)
{
    ARRAY_FREE(&scratch->file.text);
    ARRAY_FREE(&scratch->facts);
    map_free(&scratch->fact_lines);
    map_free(&scratch->fact_lists);
    ARRAY_FREE(&scratch->events);
    ARRAY_FREE(&scratch->unresolved);
    ARRAY_FREE(&scratch->frames);
    ARRAY_FREE(&scratch->mappings);
    ARRAY_FREE(&scratch->pages);
    ARRAY_FREE(&scratch->scripts);
    map_free(&scratch->repeated);
    free(scratch);
}

static void add_mapping(struct log_scratch *log, uint64_t start, uint64_t end, uint64_t bias,
                        struct symbols_object *object)
{
    uint32_t page = (uint32_t)(bias >> MAPPING_PAGE_SHIFT);
    if (log->mappings.count == MAPPINGS_MAX)
        return;
    ARRAY_PUSH(&log->pages, page);
    ARRAY_PUSH(&log->mappings,
               (struct mapping){ start - bias, (end > start ? end : start) - bias,
                                 bias - ((uint64_t)page << MAPPING_PAGE_SHIFT), object });
}

static struct symbols_object *add_object(struct reader *reader, const struct event_line *line)
{
    const char *path = event_get_text(line, FIELD_path);
    const char *build_id = event_get_text(line, FIELD_build_id);
    if (!path || reader->log->mappings.count == MAPPINGS_MAX)
        return NULL;
    if (!build_id || build_id[strspn(build_id, "0123456789abcdefABCDEF")])
        build_id = "";
    struct symbols_object *object = symbols_object(reader->symbols, path, build_id);
    add_mapping(reader->log, event_get_hex(line, FIELD_start, 0), event_get_hex(line, FIELD_end, 0),
                event_get_hex(line, FIELD_bias, 0), object);
    return object;
}

/* The text past `before` and a number; NULL if it has neither, or is NULL. */
static const char *take_hex(const char *text, const char *before, uint64_t *value)
{
    size_t length = strlen(before);
    return text && strncmp(text, before, length) == 0 ? event_scan_hex(text + length, value) : NULL;
}

/* The ranks' lines for one object differ only in their addresses, so the rest is parsed once. */
static bool take_object(struct reader *reader, struct log_peek peek)
{
    uint64_t start = 0, end = 0, bias = 0;
    const char *rest = take_hex(peek.text, "object start=", &start);
    rest = take_hex(take_hex(rest, " end=", &end), " bias=", &bias);
    if (!rest)
        return false;
    void **known =
        map_slot(&reader->objects, hash_bytes(0, rest, (size_t)(peek.text + peek.length - rest)));
    struct event_line line;
    if (*known) {
        add_mapping(reader->log, start, end, bias, *known);
        log_file_skip(&reader->log->file, peek);
    } else if (log_file_read_one(&reader->log->file, &line)) {
        *known = add_object(reader, &line);
    }
    return true;
}

static void add_script(struct reader *reader, const struct event_line *line)
{
    int64_t number = event_get_int(line, FIELD_line, 0);
    struct place place = {
        .function = event_get_text(line, FIELD_function),
        .file = event_get_text(line, FIELD_file),
        .line = number > 0 && number <= INT_MAX ? (int)number : 0,
        .language = LANGUAGE_PYTHON,
    };
    uint64_t key = hash_text(hash_text((uint64_t)place.line, place.function), place.file);
    void **known = map_slot(&reader->scripts, key);
    if (!*known)
        *known = (void *)symbols_intern(reader->symbols, place);
    ARRAY_PUSH(&reader->log->scripts,
               (struct script_line){ event_get_hex(line, FIELD_address, 0), *known });
}

/* Takes the field out of the line, and returns whether it was there. */
static bool remove_field(struct event_line *line, enum field key)
{
    const char *name = field_name(key);
    size_t kept = 0;
    for (size_t i = 0; i < line->field_count; i++)
        if (line->fields[i].key[0] != name[0] || strcmp(line->fields[i].key, name) != 0)
            line->fields[kept++] = line->fields[i];
    bool removed = kept < line->field_count;
    line->field_count = kept;
    return removed;
}

static void take_addresses(struct log_scratch *log, struct event_line *line)
{
    struct unresolved later = {
        .event = log->events.count,
        .site = event_get_hex(line, FIELD_site, 0),
        .first_frame = log->frames.count,
    };
    ARRAY_RESERVE(&log->frames, log->frames.count + STATE_STACK_FRAMES);
    later.depth = event_get_addresses(line, FIELD_stack, log->frames.items + log->frames.count,
                                      STATE_STACK_FRAMES);
    log->frames.count += later.depth;
    if (later.site)
        remove_field(line, FIELD_site);
    if (later.depth)
        remove_field(line, FIELD_stack);
    if (later.site || later.depth) {
        ARRAY_PUSH(&log->unresolved, later);
        log->referred_to = later.event + 1;
    }
}

static void demangle_exception(struct reader *reader, struct event_line *line)
{
    const char *source = event_get_text(line, FIELD_source);
    for (size_t i = 0; i < line->field_count; i++) {
        if (!source || strcmp(source, WORDS_SOURCE_NAMES[WORDS_CXX]) != 0 ||
            strcmp(line->fields[i].key, field_name(FIELD_type)) != 0)
            continue;
        struct strbuf name = { 0 };
        name_make_type_readable(line->fields[i].value, &name);
        line->fields[i].value = reader_text(reader, strbuf_text(&name), EVENT_LINE_MAX);
        strbuf_free(&name);
    }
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
static bool fold_repeat(struct log_scratch *log, struct event_line *line, uint32_t *repeats)
{
    uint64_t key = event_get_hex(line, FIELD_repeat_key, 0);
    if (!remove_field(line, FIELD_repeat_key) || line->kind == EVENT_stall ||
        line->kind == EVENT_wait_ended)
        return false;
    int64_t count = event_get_int(line, FIELD_repeat, 1);
    *repeats = count > UINT32_MAX ? UINT32_MAX : count > 1 ? (uint32_t)count : 1;
    remove_field(line, FIELD_repeat);

    size_t first = 0;
    if (map_get_index(&log->repeated, key, &first)) {
        if (log->events.items[first].repeats < *repeats)
            log->events.items[first].repeats = *repeats;
        return true;
    }
    if (line->kind == EVENT_repeats)
        return true;
    map_put_index(&log->repeated, key, log->events.count);
    log->referred_to = log->events.count + 1;
    return false;
}

static struct job_event make_event(struct reader *reader, const struct event_line *line,
                                   uint32_t repeats)
{
    if (line->kind == EVENT_host && event_get_text(line, FIELD_image))
        symbols_add_image(reader->symbols, event_get_text(line, FIELD_image));
    return (struct job_event){
        .elapsed_ms = line->time.elapsed_ms,
        .kind = line->kind,
        .name = reader_text(reader, line->name, EVENT_LINE_MAX),
        .fields = share_fields(reader, line),
        .field_count = (uint16_t)line->field_count,
        .repeats = repeats,
    };
}

/* A log that came alone fills the table of stacks that its record would have had. */
static void take_stack(struct reader *reader, struct rank *rank, const struct event_line *line)
{
    struct state_stack *stacks = reader->file->state->stacks;
    if (line->kind == EVENT_stall || line->kind == EVENT_wait_ended ||
        line->kind == EVENT_finalized) {
        reader->log->in_stall = line->kind == EVENT_stall;
        rank->stack_count = 0;
    }
    if (line->kind != EVENT_thread || !reader->log->in_stall || rank->stack_count == STATE_STACKS)
        return;
    struct state_stack stack = { .tid = (uint32_t)event_get_int(line, FIELD_tid, 0) };
    for (size_t i = 0; i < rank->stack_count; i++)
        if (stacks[i].tid == stack.tid)
            return;
    stack.flags = stack.tid == (uint32_t)rank->pid ? STATE_STACK_MAIN : 0;
    stack.depth =
        (uint32_t)event_get_addresses(line, FIELD_stack, stack.frames, STATE_STACK_FRAMES);
    if (stack.depth)
        stacks[rank->stack_count++] = stack;
}

static bool is_wanted(const struct log_scratch *log, enum event_kind kind)
{
    return log->wanted == WANTS_ALL || (log->wanted == WANTS_THREADS && kind == EVENT_thread) ||
           (event_class(kind) != CLASS_DETAIL && kind != EVENT_still_stalled);
}

/* A look at the network makes the one before it history, if nothing else has happened since. */
static void drop_latest_look(struct log_scratch *log)
{
    for (size_t i = log->events.count; i-- > 0;) {
        enum event_kind kind = log->events.items[i].kind;
        if (i >= log->referred_to && kind == EVENT_sockets)
            log->events.count = i;
        if (kind != EVENT_socket && kind != EVENT_port && kind != EVENT_ib_port)
            return;
    }
}

static void add_line(struct reader *reader, struct rank *rank, struct event_line *line)
{
    struct log_scratch *log = reader->log;
    uint32_t repeats = 1;
    if (log->takes_stacks)
        take_stack(reader, rank, line);
    if (line->kind == EVENT_sockets && log->wanted != WANTS_ALL)
        drop_latest_look(log);
    if (line->kind == EVENT_object) {
        add_object(reader, line);
    } else if (line->kind == EVENT_script) {
        add_script(reader, line);
    } else if (is_wanted(log, line->kind) && !fold_repeat(log, line, &repeats)) {
        if (line->kind == EVENT_last_words)
            demangle_exception(reader, line);
        take_addresses(log, line);
        ARRAY_PUSH(&log->events, make_event(reader, line, repeats));
    }
}

/* The ranks of a host log the same facts, so only the first rank's line is parsed. */
static void take_fact(struct reader *reader, struct log_peek peek)
{
    struct log_scratch *log = reader->log;
    void **known = map_slot(&log->fact_lines, hash_bytes(0, peek.text, peek.length));
    struct event_line line;
    if (*known) {
        log_file_skip(&log->file, peek);
    } else if (log_file_read_one(&log->file, &line)) {
        struct job_event fact = make_event(reader, &line, 1);
        *known = arena_copy(&reader->arena, &fact, 1, sizeof fact);
    }
    if (*known)
        ARRAY_PUSH(&log->facts, *known);
}

/* Most lines are facts that a host's ranks share, or details that their records hold. */
static void read_lines(struct reader *reader, struct rank *rank, enum wanted wanted)
{
    struct log_scratch *log = reader->log;
    struct log_file *file = &log->file;
    struct event_line line;

    log->events.count = log->unresolved.count = log->frames.count = log->referred_to = 0;
    log->mappings.count = log->pages.count = log->scripts.count = log->facts.count = 0;
    log->in_stall = false;
    log->takes_stacks = rank->life == RANK_NO_STATE && wanted != WANTS_ALL;
    log->wanted = wanted;
    map_free(&log->repeated);
    for (bool stalled = false; log_file_has_more(file);) {
        struct log_peek peek = log_file_peek(file);
        if (peek.class == CLASS_DEFINITION && take_object(reader, peek))
            continue;
        if (peek.class == CLASS_DETAIL && wanted == WANTS_LEAST) {
            log_file_skip(file, peek);
        } else if (peek.class == CLASS_FACT && !stalled && wanted != WANTS_ALL) {
            take_fact(reader, peek);
        } else if (log_file_read_one(file, &line)) {
            stalled |= line.kind == EVENT_stall || line.kind == EVENT_sockets;
            add_line(reader, rank, &line);
        }
    }
}

static const struct job_event *share_facts(struct reader *reader)
{
    struct log_scratch *log = reader->log;
    void **list = map_slot(&log->fact_lists,
                           hash_bytes(0, log->facts.items, log->facts.count * sizeof(void *)));
    if (!*list) {
        struct job_event *facts = ARENA_ARRAY(&reader->arena, struct job_event, log->facts.count);
        for (size_t i = 0; i < log->facts.count; i++)
            facts[i] = *log->facts.items[i];
        *list = facts;
    }
    return *list;
}

#define KEEP(reader, array)                                                                        \
    arena_copy(&(reader)->arena, (array)->items, (array)->count, ARRAY_ITEM_SIZE(array))

static void keep_log(struct reader *reader, struct rank *rank)
{
    struct log_scratch *log = reader->log;
    ARRAY_SORT(&log->scripts, script_line_compare);
    struct address_map *addresses = &rank->details->addresses;
    *addresses = (struct address_map){
        .mappings = reader_share(reader, log->mappings.items,
                                 log->mappings.count * ARRAY_ITEM_SIZE(&log->mappings)),
        .pages = KEEP(reader, &log->pages),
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
    rank->facts = share_facts(reader);
    rank->fact_count = log->facts.count;
}

static bool open_log(struct reader *reader, struct rank *rank, struct input input,
                     struct complaint *complaint)
{
    struct rank_details *details = rank->details;
    struct log_file *file = &reader->log->file;
    if (!input.path || !log_file_open(file, &input, LOG_FILE_BYTES_MAX, complaint) ||
        !origin_is(&file->origin, details->notes->world, rank->number, complaint))
        return false;
    input.path = arena_strdup(&reader->arena, input.path);
    details->log = arena_copy(&reader->arena, &input, 1, sizeof input);
    return true;
}

bool rank_log_read(struct reader *reader, struct rank *rank, const struct input *input,
                   struct complaint *complaint)
{
    struct log_scratch *log = reader->log;
    bool has_state = rank->life != RANK_NO_STATE, has_paused = rank->watch->long_waits > 0;
    bool is_in_record = has_state && log_file_from_record(&log->file, reader->file, has_paused);
    if (!is_in_record && !open_log(reader, rank, *input, complaint))
        return false;
    if (!has_state)
        reader_set_origin(reader, rank, &log->file.origin);
    read_lines(reader, rank, is_in_record && !has_paused ? WANTS_LEAST : WANTS_THREADS);
    log_file_is_whole(&log->file, is_in_record ? &reader->file->damage : complaint);
    keep_log(reader, rank);
    return true;
}

struct event_list rank_log_read_all(struct reader *reader, const struct rank *rank)
{
    struct log_file *file = &reader->log->file;
    struct rank_details details = *rank->details;
    struct rank again = *rank;
    if (details.log
            ? !log_file_open(file, details.log, LOG_FILE_BYTES_MAX, &(struct complaint){ "" })
            : !log_file_from_record(file, reader->file, true))
        return (struct event_list){ rank->events, rank->event_count };
    again.details = &details;
    read_lines(reader, &again, WANTS_ALL);
    keep_log(reader, &again);
    return (struct event_list){ again.events, again.event_count };
}

const char *rank_log_program(const struct rank_input *input, struct arena *arena)
{
    struct log_file file = { 0 };
    struct state_file *record = state_file_create();
    struct event_line line;
    const char *program = NULL;

    if ((input->state.path && state_file_open(record, &input->state, input->number) &&
         log_file_from_record(&file, record, false)) ||
        log_file_open(&file, &input->log, LOG_FILE_BYTES_MAX, &record->damage))
        while (!program && log_file_has_more(&file))
            if (log_file_read_one(&file, &line) && line.kind == EVENT_program)
                program = event_get_text(&line, FIELD_path);
    program = text_safe(arena, program ? program : "");
    state_file_destroy(record);
    ARRAY_FREE(&file.text);
    return program;
}
