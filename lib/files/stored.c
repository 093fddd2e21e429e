#include "files/stored.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/fs_type.h"

enum { SEEKS_MAX = 8192 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint64_t device, inode;
    uint32_t serial; /* of the open that set it */
    int64_t size;
} latest_set;

void stored_note_size(const struct iocheck_file *file, int64_t size)
{
    pthread_mutex_lock(&lock);
    latest_set.device = file->storage.device;
    latest_set.inode = file->storage.inode;
    latest_set.serial = file->extents.serial;
    latest_set.size = size;
    pthread_mutex_unlock(&lock);
}

static bool was_set_by_a_later_open(const struct iocheck_file *file, int64_t size)
{
    pthread_mutex_lock(&lock);
    bool set = latest_set.serial > file->extents.serial && latest_set.size <= size &&
               latest_set.device == file->storage.device && latest_set.inode == file->storage.inode;
    pthread_mutex_unlock(&lock);
    return set;
}

void stored_check_size(struct iocheck_file *file, int64_t size, bool unsettled)
{
    const struct furthest_write *write = &file->furthest;

    if (size < 0 || size >= write->end || size == file->reported_size ||
        was_set_by_a_later_open(file, size))
        return;
    if (!unsettled)
        file->reported_size = size;
    struct io_fault fault = report_fault_in(IO_CHECK_SIZE, &write->access);
    fault.offset = write->first;
    if (!write->sparse)
        fault.done = size > write->first ? size - write->first : 0;
    fault.first = fault.size = size;
    fault.end = write->end;
    fault.unsettled = unsettled;
    report_fault(&file->reporter, &fault, false);
}

struct hole_search {
    struct iocheck_file *file;
    int fd;
    int64_t size;
    int seeks;
};

static void find_holes_between(struct hole_search *search, const struct state_io_extent *extent,
                               int64_t first, int64_t end)
{
    if (end > search->size)
        end = search->size;
    while (first < end && search->seeks++ < SEEKS_MAX) {
        int64_t hole = lseek(search->fd, first, SEEK_HOLE);
        if (hole < 0 || hole >= end)
            return;
        first = lseek(search->fd, hole, SEEK_DATA);
        if (first < 0 || first > end)
            first = end;
        struct io_origin origin = { extent->site, extent->call };
        struct io_fault fault = report_fault_at(IO_CHECK_HOLE, IO_WRITE, origin);
        fault.first = hole;
        fault.end = first;
        fault.size = search->size;
        /* Only merge can tell whether anyone wrote where this rank's view has a gap. */
        fault.unsettled = extent->flags & STATE_IO_EXTENT_SPARSE;
        report_fault(&search->file->reporter, &fault, false);
    }
}

static bool disk_is_full(const struct storage *storage)
{
    struct io_fault facts = io_fault_of(IO_CHECK_HOLE, IO_WRITE);

    storage_describe(storage->path, &facts);
    return io_fault_cause(&facts) == IO_CAUSE_FULL;
}

void stored_check_holes(struct iocheck_file *file, int64_t size)
{
    struct state_io_extent extent;

    /* Bytes that were cut off, or that another host still has in its cache, look like holes. */
    if (file->furthest.end == 0 || file->extents.entry->flags & STATE_IO_RESIZED ||
        (fs_type_is_network(file->storage.type) && file->wrote_collectively))
        return;
    if (!(file->reporter.lost || disk_is_full(&file->storage)) ||
        !storage_has_holes(&file->storage))
        return;
    struct hole_search search = { file, storage_open(&file->storage, O_RDONLY), size, 0 };
    if (search.fd < 0)
        return;
    for (size_t next = 0; extents_next(&file->extents, &next, &extent);) {
        for (uint32_t i = 0; i < extent.repeat && search.seeks < SEEKS_MAX; i++) {
            int64_t first = extent.first + i * extent.stride;
            find_holes_between(&search, &extent, first, first + extent.length);
        }
    }
    close(search.fd);
}
