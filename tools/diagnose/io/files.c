#include "diagnose/io/files.h"

#include "base/text.h"
#include "model/events.h"

#include <string.h>

enum { RUNS_MAX = 1 << 20 };

/* The state keeps only the end of a long path, so only that much tells files apart. */
static uint64_t path_key(int world, const char *path)
{
    size_t length = strlen(path);
    size_t kept = STATE_IO_PATH - sizeof "...";

    return hash_text((uint64_t)world, path + (length > kept ? length - kept : 0));
}

static struct io_file *file_named(struct io_files *files, const struct rank *rank, const char *path)
{
    void **slot = map_slot(&files->by_path, path_key(rank->world->index, path));

    if (!*slot) {
        struct io_file *file = *slot = ARENA_NEW(&files->arena, struct io_file);
        file->world = rank->world->index;
        file->path = arena_strdup(&files->arena, path);
        ARRAY_PUSH(&files->list, file);
    }
    return *slot;
}

static void add_ordinary(struct io_files *files, const struct io_event *event)
{
    const struct io_fault *fault = &event->fault;
    const char *name = fault->path;

    if (fault->check > IO_CHECK_COUNT) {
        if (fault->check != IO_CHECK_RETRY)
            ARRAY_PUSH(&files->harmless, *event);
        return;
    }
    if (fault->operation == IO_WRITE)
        name = arena_printf(&files->arena, "the files in %s", fault->mount ? fault->mount : "/");
    struct io_file *file = file_named(files, event->caller.rank, name);
    ARRAY_PUSH(&file->events, *event);
}

static void gather_events(struct io_files *files, const struct rank *rank)
{
    ARRAY(struct io_event *) latest = { 0 };
    struct map by_id = { 0 };

    RANK_FOR_EACH_EVENT (event, rank, EVENT_io_fault) {
        struct io_fault fault;
        if (!io_fault_read(event->fields, event->field_count, &fault))
            continue;
        const struct place *place = stack_user_place(event->stack);
        if (!place)
            place = place_user_place(event->site);
        files->bad_handle |= fault.check == IO_CHECK_HANDLE;
        struct io_event found = { { rank, fault.call, place },
                                  fault,
                                  event->elapsed_ms - fault.age_ms };
        if (!fault.ordinary) {
            struct io_file *file = file_named(files, rank, fault.path);
            ARRAY_PUSH(&file->events, found);
            continue;
        }
        void **slot =
            map_slot(&by_id, fault.file_id ? hash_mix(1, fault.file_id) : hash_mix(2, fault.check));
        if (!*slot)
            ARRAY_PUSH(&latest, *slot = ARENA_NEW(&files->arena, struct io_event));
        *(struct io_event *)*slot = found;
    }
    for (size_t i = 0; i < latest.count; i++)
        add_ordinary(files, latest.items[i]);
    ARRAY_FREE(&latest);
    map_free(&by_id);
}

static uint64_t open_key(const struct rank *rank, uint64_t id)
{
    return hash_mix((uint64_t)rank->world->index, id);
}

struct io_open *io_files_find_open(const struct io_files *files, const struct io_event *event)
{
    return map_get(&files->opens_by_id, open_key(event->caller.rank, event->fault.file_id));
}

static struct io_open *open_of(struct io_files *files, const struct rank *rank,
                               const struct state_io_file *record)
{
    struct io_open *open = map_get(&files->opens_by_id, open_key(rank, record->id));

    if (open)
        return open;
    open = ARENA_NEW(&files->arena, struct io_open);
    *open = (struct io_open){ .members = record->members,
                              .opened_size = record->opened_size,
                              .closed_size = -1,
                              .shared_base = record->shared_base };
    if (record->id)
        map_put(&files->opens_by_id, open_key(rank, record->id), open);
    open->file = file_named(files, rank, text_safe(&files->arena, record->path));
    ARRAY_PUSH(&open->file->opens, open);
    return open;
}

static void add_record(struct io_open *open, const struct rank *rank,
                       const struct state_io_file *record)
{
    open->recorded++;
    open->closed += (record->flags & STATE_IO_CLOSED) != 0;
    open->flags |= record->flags;
    if (record->opened_size < open->opened_size)
        open->opened_size = record->opened_size;
    if (record->closed_size > open->closed_size)
        open->closed_size = record->closed_size;
    if (record->shared_base < open->shared_base)
        open->shared_base = record->shared_base;
    open->written = io_add_bytes(open->written, record->written);
    open->shared_written = io_add_bytes(open->shared_written, record->shared_written);
    open->shared_read = io_add_bytes(open->shared_read, record->shared_read);
    if (record->shared_written > 0 || record->shared_read > 0) {
        const struct place *place = rank_user_place(rank, record->shared_site);
        ARRAY_PUSH(&open->shared_callers,
                   (struct io_caller){ rank, call_name(record->shared_call), place });
    }
}

/* An exit flushes ordinary files, and does not close them. */
static bool is_being_written(const struct rank *rank, const struct state_io_file *record)
{
    bool has_exited =
        rank->end->how == STATE_END_EXIT ||
        (rank->end->how == STATE_END_FINALIZED && !(rank->end->flags & STATE_END_NOT_EXITED));

    if (record->flags & STATE_IO_CLOSED)
        return false;
    if (!(record->flags & STATE_IO_ORDINARY))
        return record->written > 0;
    return !has_exited && (record->written > 0 || record->opened_size == 0) &&
           !strstr(record->path, " (deleted)");
}

static void gather_state(struct io_files *files, const struct rank *rank, const struct state_io *io)
{
    struct io_open **opens = xcalloc(io->file_count, sizeof(struct io_open *));
    struct map by_serial = { 0 };

    files->forgotten |= io->files_dropped > 0;
    for (size_t i = 0; i < io->file_count; i++) {
        opens[i] = open_of(files, rank, &io->files[i]);
        add_record(opens[i], rank, &io->files[i]);
        opens[i]->file->is_being_written |= is_being_written(rank, &io->files[i]);
        map_put(&by_serial, hash_mix(1, io->files[i].serial), &opens[i]);
    }
    for (size_t i = 0; i < io->extent_count; i++) {
        struct io_open **open = map_get(&by_serial, hash_mix(1, io->extents[i].serial));
        if (!open)
            continue;
        const struct state_io_file *record = &io->files[open - opens];
        if (files->run_count++ >= RUNS_MAX)
            (*open)->abridged = true;
        else
            ARRAY_PUSH(&(*open)->runs,
                       (struct io_run){ rank, io->extents[i], record->flags & STATE_IO_CLOSED,
                                        record->closed.contacts });
    }
    map_free(&by_serial);
    free(opens);
}

void io_files_gather(const struct job *job, struct io_files *files)
{
    struct state_io io;

    for (size_t w = 0; w < job->worlds.count; w++) {
        const struct world *world = job->worlds.items[w];
        /* Events come first, as they have a long path in full. */
        for (int r = 0; r < world->size; r++)
            gather_events(files, &world->ranks[r]);
        for (int r = 0; r < world->size; r++)
            if (rank_read_io(&world->ranks[r], &io))
                gather_state(files, &world->ranks[r], &io);
    }
}

void io_files_free(struct io_files *files)
{
    for (size_t i = 0; i < files->list.count; i++) {
        struct io_file *file = files->list.items[i];
        for (size_t k = 0; k < file->opens.count; k++) {
            ARRAY_FREE(&file->opens.items[k]->shared_callers);
            ARRAY_FREE(&file->opens.items[k]->runs);
        }
        ARRAY_FREE(&file->opens);
        ARRAY_FREE(&file->events);
    }
    ARRAY_FREE(&files->harmless);
    ARRAY_FREE(&files->list);
    map_free(&files->by_path);
    map_free(&files->opens_by_id);
    arena_free(&files->arena);
}
