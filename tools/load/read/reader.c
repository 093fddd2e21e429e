#include "load/read/reader.h"

#include "base/text.h"
#include "model/status.h"

#include <string.h>

void reader_init(struct reader *reader, struct symbols *symbols)
{
    *reader = (struct reader){
        .symbols = symbols,
        .file = state_file_create(),
        .log = log_scratch_create(),
    };
}

void reader_finish(struct reader *reader, struct arena *keeper, struct arena *notes)
{
    arena_adopt(keeper, &reader->arena);
    arena_adopt(notes, &reader->notes);
    map_free(&reader->copies);
    map_free(&reader->texts);
    map_free(&reader->fields);
    map_free(&reader->objects);
    map_free(&reader->scripts);
    map_free(&reader->stacks);
    log_scratch_destroy(reader->log);
    state_file_destroy(reader->file);
}

const char *reader_text(struct reader *reader, const char *text, size_t limit)
{
    if (!*text)
        return "";
    size_t length = strnlen(text, limit);
    void **slot = map_slot(&reader->texts, hash_bytes(0, text, length));
    if (!*slot) {
        struct strbuf safe = { 0 };
        text_add_safe(&safe, text, length);
        *slot = strbuf_finish(&safe, &reader->arena);
    }
    return *slot;
}

const void *reader_share(struct reader *reader, const void *bytes, size_t size)
{
    void **slot = map_slot(&reader->copies, hash_bytes(0, bytes, size));
    if (!*slot)
        *slot = arena_copy(&reader->arena, bytes, size > 0, size);
    return *slot;
}

const struct stack *reader_stack(struct reader *reader, const struct rank *rank,
                                 const uint64_t *addresses, size_t count)
{
    return address_map_stack(&rank->details->addresses, reader->symbols, &reader->stacks, addresses,
                             count);
}

void reader_set_origin(struct reader *reader, struct rank *rank, const struct origin *origin)
{
    rank->host = reader_text(reader, origin->host, sizeof origin->host);
    rank->pid = origin->pid;
    rank->started_ms = origin->started_ms;
    if (origin->size)
        rank->details->notes->size = origin->size;
}

struct rank rank_without_files(int number)
{
    static const struct state_summary summary;
    static const struct state_watch watch;
    static const struct state_end end;
    return (struct rank){
        .number = number,
        .life = RANK_NO_STATE,
        .host = "",
        .summary = &summary,
        .watch = &watch,
        .end = &end,
    };
}

static const char *keep_problem(struct reader *reader, const struct complaint *complaint, bool used)
{
    if (!complaint->text[0])
        return NULL;
    return arena_printf(&reader->arena, "%s; %s", complaint->text,
                        used ? "the rest of it was used" : "it was left out");
}

/* Once the events have said what the addresses mean. */
static void resolve_stacks(struct reader *reader, struct rank *rank)
{
    struct rank_stack *stacks = ARENA_ARRAY(&reader->arena, struct rank_stack, rank->stack_count);
    for (size_t i = 0; i < rank->stack_count; i++) {
        const struct state_stack *record = &reader->file->state->stacks[i];
        stacks[i] = (struct rank_stack){
            .stack = reader_stack(reader, rank, record->frames, record->depth),
            .tid = record->tid,
            .activity = record->activity,
            .flags = record->flags,
            .looks = record->looks,
            .depth = (uint8_t)record->depth,
            .steady = (uint8_t)record->steady,
            .cpu_ms = record->cpu_ms,
            .window_ms = record->window_ms,
            .waits_for = record->waits_for,
            .name = reader_text(reader, record->name, sizeof record->name),
            .syscall = reader_text(reader, record->syscall, sizeof record->syscall),
            .file = reader_text(reader, record->file, sizeof record->file),
        };
    }
    rank->stacks = stacks;
}

/* A thread that the watchdog has not seen in its call is shown by the call's path. */
static void resolve_paths(struct reader *reader, struct rank *rank)
{
    size_t path_count = 0;
    for (size_t i = 0; i < rank->thread_count; i++) {
        struct rank_thread *thread = (struct rank_thread *)&rank->threads[i];
        const struct rank_stack *seen = rank_find_stack(rank, thread->tid);
        if (!thread->call.path ||
            (thread->phase == STATE_INSIDE && seen && stack_user_place(seen->stack)))
            continue;
        uint64_t addresses[STATE_STACK_FRAMES];
        path_count = path_count ? path_count : state_file_read(reader->file, SECTION_paths);
        size_t count =
            path_addresses(reader->file->state->paths, path_count, thread->call.path, addresses);
        thread->path = count ? reader_stack(reader, rank, addresses, count) : NULL;
    }
}

void reader_read(struct reader *reader, const struct rank_input *input, uint64_t world,
                 struct rank *rank)
{
    struct rank_details *details = ARENA_NEW(&reader->arena, struct rank_details);
    struct rank_notes *notes = details->notes = ARENA_NEW(&reader->notes, struct rank_notes);
    *notes = (struct rank_notes){ .world = world };
    details->state = reader_share(reader, &input->state, sizeof input->state);
    *rank = rank_without_files(input->number);
    rank->details = details;

    /* The state first: by the time that it names an address, the log has defined it. */
    struct complaint state_complaint = { "" };
    struct complaint log_complaint = { "" };
    bool has_state = input->state.path && rank_state_read(reader, rank, &state_complaint);
    rank->has_log = rank_log_read(reader, rank, &input->log, &log_complaint);
    resolve_stacks(reader, rank);
    resolve_paths(reader, rank);

    if (has_state && reader->file->damage.text[0])
        state_complaint = reader->file->damage;
    notes->is_whole = !reader->file->damage.text[0];
    rank->damaged = state_complaint.text[0] != '\0';
    notes->state_problem = keep_problem(reader, &state_complaint, has_state);
    notes->log_problem = keep_problem(reader, &log_complaint, rank->has_log);
    if (details->log || notes->log_problem)
        notes->log_path = arena_strdup(&reader->notes, input->log.path);
}
