#include "files/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <unistd.h>

enum { ALIGNMENT = 4096, WINDOW_BYTES = 1024 * 1024 };

static void use_cache(struct reader *reader, bool is_the_storage)
{
    reader->direct = false;
    reader->cached = !is_the_storage;
}

bool reader_open(struct reader *reader, const struct storage *storage)
{
    *reader = (struct reader){ .fd = storage_open(storage, O_RDONLY), .direct = true };
    if (reader->fd < 0)
        return false;
    if (fcntl(reader->fd, F_SETFL, O_DIRECT) != 0)
        use_cache(reader, storage->type == TMPFS_MAGIC || storage->type == RAMFS_MAGIC);
    reader->window = aligned_alloc(ALIGNMENT, WINDOW_BYTES);
    return reader->window != NULL;
}

void reader_refresh(struct reader *reader)
{
    reader->first = reader->end = 0;
    /* An error here is seen again by MPI's own descriptor, and shows in what is read. */
    fdatasync(reader->fd);
    if (!reader->direct)
        posix_fadvise(reader->fd, 0, 0, POSIX_FADV_DONTNEED);
}

static bool fill(struct reader *reader, int64_t offset, int64_t horizon)
{
    int64_t first = offset / ALIGNMENT * ALIGNMENT;
    int64_t length = (horizon - first + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ssize_t got;

    if (length > WINDOW_BYTES)
        length = WINDOW_BYTES;
    while ((got = pread(reader->fd, reader->window, (size_t)length, first)) < 0) {
        if (errno == EINVAL && reader->direct && fcntl(reader->fd, F_SETFL, 0) == 0)
            use_cache(reader, false);
        else if (errno != EINTR)
            return false;
    }
    reader->first = first;
    reader->end = first + got;
    return true;
}

int64_t reader_get(struct reader *reader, int64_t offset, int64_t length, int64_t horizon,
                   const char **bytes)
{
    if ((offset < reader->first || offset >= reader->end) && !fill(reader, offset, horizon))
        return -1;
    if (offset >= reader->end)
        return 0;
    *bytes = reader->window + (offset - reader->first);
    return length < reader->end - offset ? length : reader->end - offset;
}

void reader_close(struct reader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader->window);
}
