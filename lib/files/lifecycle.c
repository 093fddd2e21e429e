/* A file's life, from open to close. */
#include "files/file.h"

#include <stdlib.h>

#include "files/no_file.h"
#include "files/readback.h"
#include "files/stored.h"
#include "format/calls.h"
#include "format/fs_type.h"

static bool locks;

void iocheck_init(struct state *state, int rank, bool threaded)
{
    locks = threaded;
    extents_init(state);
    report_init(rank);
}

void iocheck_expect_threads(void)
{
    locks = true;
}

struct iocheck_file *iocheck_open(const struct io_opening *opening)
{
    struct iocheck_file *file = calloc(1, sizeof *file);

    if (!file || !storage_find(&file->storage, opening->name, &file->known_size)) {
        free(file);
        return NULL;
    }
    pthread_mutex_init(&file->lock, NULL);
    file->locks = locks;
    file->reporter.storage = &file->storage;
    file->reporter.file_id = opening->id;
    file->view =
        (struct io_view){ .layout = { .element = piece_of_bytes(0, 1), .extent = 1 }, .unit = 1 };
    file->reported_size = -1;
    file->writable = opening->writable;
    file->temporary = opening->temporary;
    const struct state_io_file entry = {
        .flags = fs_type_is_network(file->storage.type) ? STATE_IO_NETWORK : 0,
        .id = opening->id,
        .members = opening->members,
        .opened_size = file->known_size,
        .closed_size = -1,
        .shared_base = opening->append && file->known_size > 0 ? file->known_size : 0,
    };
    no_file_opened(file->storage.path);
    extents_open(&file->extents, &entry, file->storage.path);
    return file;
}

static void restart_shared(struct iocheck_file *file, int64_t base)
{
    struct state_io_file *entry = file->extents.entry;

    entry->shared_base = base;
    entry->shared_written = entry->shared_read = 0;
}

void iocheck_set_view(struct iocheck_file *file, const struct io_view *view)
{
    file_lock(file);
    layout_free(&file->view.layout);
    file->view = *view;
    if (view->unit <= 0 || view->displacement < 0 || view->displacement > STATE_IO_OFFSET_MAX) {
        layout_free(&file->view.layout);
        file->view = (struct io_view){ .unit = 1 };
    }
    restart_shared(file, file->view.displacement);
    file_unlock(file);
}

void iocheck_set_atomicity(struct iocheck_file *file, bool atomic)
{
    file_lock(file);
    file->atomic = atomic;
    file_unlock(file);
}

void iocheck_seek_shared(struct iocheck_file *file)
{
    file_lock(file);
    restart_shared(file, file->view.displacement);
    file_unlock(file);
}

void iocheck_set_size(struct iocheck_file *file, int64_t size)
{
    file_lock(file);
    struct state_io_file *entry = file->extents.entry;
    if (size < file->furthest.end) {
        entry->flags |= STATE_IO_RESIZED;
        file->furthest.end = size > file->furthest.first ? size : 0;
        file->furthest.access.bytes = file->furthest.end - file->furthest.first;
    }
    if (size < entry->opened_size) {
        entry->flags |= STATE_IO_TRUNCATED;
        entry->opened_size = size;
    }
    if (size < file->known_size)
        file->known_size = size;
    restart_shared(file, 0);
    stored_note_size(file, size);
    readback_cut(file, size);
    file_unlock(file);
}

void iocheck_result(struct iocheck_file *file, struct io_origin origin,
                    const struct io_outcome *outcome)
{
    bool flushes = origin.call == CALL_File_sync || origin.call == CALL_File_close;

    if (!outcome->failed && !outcome->error_number)
        return;
    file_lock(file);
    /* What storage refuses at sync or close is data that earlier writes left in a cache. */
    bool loses = flushes && file->extents.entry->written > 0 && !outcome->misuse;
    struct io_fault fault = report_fault_at(outcome->failed ? IO_CHECK_RETURN : IO_CHECK_ERRNO,
                                            loses ? IO_WRITE : IO_OTHER, origin);
    fault.misuse = outcome->misuse;
    fault.message = outcome->message;
    fault.error_number = outcome->error_number;
    if (outcome->failed || loses)
        report_fault(&file->reporter, &fault, true);
    file_unlock(file);
}

void iocheck_synced(struct iocheck_file *file)
{
    file_lock(file);
    if (file->furthest.end > 0)
        stored_check_size(file, storage_size(&file->storage), file->furthest.access.collective);
    readback_settle(file);
    report_flush(&file->reporter);
    file_unlock(file);
}

void iocheck_closing(struct iocheck_file *file, struct state_io_mark mark)
{
    file->extents.entry->closed = mark;
    file->closing_size = file->furthest.end > 0 ? storage_size(&file->storage) : -1;
}

/* Once one rank has left MPI_File_close it may rename the file, or truncate it. So a size settles
 * the matter only if it was too small before the close as well. */
void iocheck_closed(struct iocheck_file *file)
{
    struct state_io_file *entry = file->extents.entry;
    bool lags = file->furthest.access.collective && fs_type_is_network(file->storage.type);
    int64_t size = file->writable || entry->shared_read > 0 ? storage_size(&file->storage) : -1;

    entry->closed_size = size;
    if (size >= 0)
        stored_check_size(file, size, lags || file->closing_size >= file->furthest.end);
    else if (!file->temporary)
        stored_check_size(file, file->closing_size, file->furthest.access.collective);
    readback_settle(file);
    readback_free(file->readback);
    stored_check_holes(file, size);
    report_flush(&file->reporter);
    extents_close(&file->extents);
    no_file_closed();
    layout_free(&file->view.layout);
    storage_forget(&file->storage);
    pthread_mutex_destroy(&file->lock);
    free(file);
}
