/* Judges one read or write: by its return code, its count, errno and the size of the file. */
#include "files/file.h"
#include "files/readback.h"
#include "files/source.h"
#include "files/view.h"
#include "system/hints.h"

static int64_t add_bytes(int64_t total, int64_t bytes)
{
    return bytes > STATE_IO_OFFSET_MAX - total ? STATE_IO_OFFSET_MAX : total + bytes;
}

/* A fault in which the first `done` bytes got through; -1 if it is not known how many. */
static struct io_fault fault_after(enum io_check check, const struct io_access *access,
                                   const struct placement *placed, int64_t done)
{
    struct io_fault fault = report_fault_in(check, access);

    fault.offset = placed->first;
    fault.done = done;
    if (placed->first >= 0 && done >= 0 && done < access->bytes) {
        fault.first = view_offset(placed, done);
        fault.end = fault.first < 0 ? -1 : placed->end;
        fault.sparse = fault.end - fault.first > access->bytes - done;
    }
    return fault;
}

static bool carries_on(const struct unfinished_write *write, int64_t first, int64_t end)
{
    return write->end > 0 && first >= 0 && first <= write->resume && end >= write->end;
}

static void note_unfinished(struct unfinished_write *write, const struct io_fault *fault)
{
    int64_t end = fault->end < 0 ? fault->offset + fault->asked : fault->end;

    if (!carries_on(write, fault->offset, end))
        write->first = fault->offset;
    write->resume = fault->first < 0 ? fault->offset : fault->first;
    write->end = fault->offset < 0 ? 0 : end;
}

/* A program that checks its writes may try again, and then loses nothing. */
static void report_if_finished(struct iocheck_file *file, const struct io_access *access,
                               const struct placement *placed)
{
    if (!carries_on(&file->unfinished, placed->first, placed->end))
        return;
    struct io_fault retry = report_fault_at(IO_CHECK_RETRY, IO_OTHER, access->origin);
    retry.offset = retry.first = file->unfinished.first;
    retry.end = file->unfinished.end;
    file->unfinished.end = 0;
    report_at_once(&file->reporter, &retry);
}

static void report_access(struct iocheck_file *file, struct io_fault *fault,
                          const struct io_access *access, const struct io_outcome *outcome)
{
    if (outcome->error_number)
        fault->error_number = outcome->error_number;
    if (access->operation == IO_WRITE && fault->check != IO_CHECK_ERRNO)
        note_unfinished(&file->unfinished, fault);
    report_fault(&file->reporter, fault, !access->deferred);
}

/* No status can be trusted after an error, but the size of the file bounds what was stored. */
static void report_error(struct iocheck_file *file, const struct io_access *access,
                         const struct placement *placed, const struct io_outcome *outcome)
{
    int64_t size = storage_size(&file->storage);
    int64_t done = outcome->misuse ? 0 : -1;

    if (done < 0 && access->operation == IO_WRITE && !access->collective && placed->first >= 0 &&
        size >= 0 && size < placed->end)
        done = view_bytes_before(placed, size);
    struct io_fault fault = fault_after(IO_CHECK_RETURN, access, placed, done);
    fault.size = size;
    fault.misuse = outcome->misuse;
    fault.message = outcome->message;
    report_access(file, &fault, access, outcome);
}

static void record_write(struct iocheck_file *file, const struct io_access *access,
                         const struct placement *placed, const struct io_outcome *outcome,
                         const struct io_data *data)
{
    struct state_io_file *entry = file->extents.entry;

    entry->written = add_bytes(entry->written, access->bytes);
    file->wrote_collectively |= access->collective;
    if (placed->first < 0) {
        entry->flags |= STATE_IO_UNPLACED;
        return;
    }
    bool sparse = view_is_sparse(placed);
    if (sparse)
        entry->flags |= STATE_IO_STRIDED;
    if (placed->end > file->furthest.end)
        file->furthest = (struct furthest_write){ *access, placed->first, placed->end, sparse };
    const struct extent_write write = {
        .call = access->origin.call,
        .flags =
            (sparse ? STATE_IO_EXTENT_SPARSE : 0) | (file->atomic ? STATE_IO_EXTENT_ATOMIC : 0),
        .site = access->origin.site,
        .first = placed->first,
        .length = placed->end - placed->first,
        .begin = access->begin,
        .end = outcome->end,
    };
    struct state_io_extent *begun = extents_add(&file->extents, &write);
    if (begun && entry->members > 1 && !outcome->failed) {
        const struct io_source source = data->find(data->context);
        begun->checksum = source_checksum(&source, access->bytes);
    }
}

static void judge_write(struct iocheck_file *file, const struct io_access *access,
                        const struct placement *placed, const struct io_outcome *outcome,
                        const struct io_data *data)
{
    if (outcome->done >= 0 && outcome->done < access->bytes) {
        struct io_fault fault = fault_after(IO_CHECK_COUNT, access, placed, outcome->done);
        fault.size = storage_size(&file->storage);
        report_access(file, &fault, access, outcome);
        return;
    }
    if (outcome->error_number) {
        struct io_fault fault = fault_after(IO_CHECK_ERRNO, access, placed, -1);
        report_access(file, &fault, access, outcome);
    } else {
        report_if_finished(file, access, placed);
    }
    if (data->read_back && access->bytes > 0) {
        const struct io_source source = data->find(data->context);
        readback_write(file, access, placed, &source);
    }
}

static int64_t look_at_size(struct iocheck_file *file)
{
    file->known_size = storage_size(&file->storage);
    return file->known_size;
}

static void judge_read(struct iocheck_file *file, const struct io_access *access,
                       const struct placement *placed, const struct io_outcome *outcome)
{
    int64_t earlier_size = file->known_size;
    int64_t claimed = outcome->done < 0 ? access->bytes : outcome->done;
    bool measurable = placed->first >= 0 && file->storage.found;

    if (claimed >= access->bytes && (!measurable || placed->end <= earlier_size))
        return;
    int64_t size = look_at_size(file);
    int64_t present = measurable && size >= 0 ? view_bytes_before(placed, size) : claimed;
    int64_t done = claimed < present ? claimed : present;
    if (done >= access->bytes)
        return;
    struct io_fault fault = fault_after(IO_CHECK_END, access, placed, done);
    fault.size = size;
    /* Bytes that came after the read are no proof that it missed any. */
    if (done < present && done + file->view.unit <= view_bytes_before(placed, earlier_size))
        fault.check = IO_CHECK_COUNT;
    if (!outcome->status_taken)
        fault.status = IO_STATUS_IGNORED;
    else if (fault.check == IO_CHECK_END)
        fault.status = claimed > present ? IO_STATUS_FALSE : IO_STATUS_TRUE;
    report_access(file, &fault, access, outcome);
}

static void count_shared(struct state_io_file *entry, const struct io_access *access,
                         const struct io_outcome *outcome)
{
    int64_t *total = access->operation == IO_WRITE ? &entry->shared_written : &entry->shared_read;

    if (outcome->done <= 0)
        return;
    *total = add_bytes(*total, outcome->done);
    entry->shared_call = access->origin.call;
    entry->shared_site = access->origin.site;
}

/* Some MPIs never complete a nonblocking read that crosses the end of the file. */
static void note_overread(struct iocheck_file *file, const struct placement *placed)
{
    if (placed->end <= file->known_size || look_at_size(file) < 0 ||
        placed->end <= file->known_size)
        return;
    file->extents.entry->overread_size = file->known_size;
    file->extents.entry->overread_end = placed->end;
}

void iocheck_begin(struct iocheck_file *file, const struct io_access *access)
{
    file_lock(file);
    struct placement placed = view_place(&file->view, access);
    if (access->operation == IO_WRITE)
        readback_before_write(file, &placed, access->collective);
    else if (access->deferred)
        note_overread(file, &placed);
    file_unlock(file);
}

FLAT void iocheck_end(struct iocheck_file *file, const struct io_access *access,
                      const struct io_outcome *outcome, const struct io_data *data)
{
    file_lock(file);
    struct placement placed = view_place(&file->view, access);
    if (access->operation == IO_WRITE && access->bytes > 0 && !outcome->misuse)
        record_write(file, access, &placed, outcome, data);
    if (access->operation == IO_READ && placed.end == file->extents.entry->overread_end)
        file->extents.entry->overread_end = 0;
    if (outcome->failed)
        report_error(file, access, &placed, outcome);
    else if (access->operation == IO_WRITE)
        judge_write(file, access, &placed, outcome, data);
    else
        judge_read(file, access, &placed, outcome);
    if (access->shared && !outcome->failed)
        count_shared(file->extents.entry, access, outcome);
    file_unlock(file);
}
