#include "files/readback.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files/source.h"
#include "format/fnv.h"
#include "format/fs_type.h"

enum {
    BLOCK_BYTES = 4096,
    WINDOW_BYTES = 1024 * 1024,
    SUSPECTS_MAX = 32768,
    COPIED_BYTES = 256 * 1024,
};

/* Reads a file through a window of fixed size, from storage rather than cache where it can. */
struct reader {
    int fd;
    bool direct; /* the descriptor bypasses the cache */
    bool cached; /* something may have come from the cache */
    char *window;
    int64_t first, end; /* what the window holds */
};

static void use_cache(struct reader *reader, bool is_the_storage)
{
    reader->direct = false;
    reader->cached = !is_the_storage;
}

static bool reader_open(struct reader *reader, const struct storage *storage)
{
    *reader = (struct reader){ .fd = storage_open(storage, O_RDONLY), .direct = true };
    if (reader->fd < 0)
        return false;
    if (fcntl(reader->fd, F_SETFL, O_DIRECT) != 0)
        use_cache(reader, storage->type == TMPFS_MAGIC || storage->type == RAMFS_MAGIC);
    reader->window = aligned_alloc(BLOCK_BYTES, WINDOW_BYTES);
    return reader->window != NULL;
}

/* Pushes this host's writes to storage and empties the window. */
static void reader_refresh(struct reader *reader)
{
    reader->first = reader->end = 0;
    /* An error here is seen again by MPI's own descriptor, and shows in what is read. */
    fdatasync(reader->fd);
    if (!reader->direct)
        posix_fadvise(reader->fd, 0, 0, POSIX_FADV_DONTNEED);
}

static bool fill(struct reader *reader, int64_t offset, int64_t ahead)
{
    int64_t first = offset / BLOCK_BYTES * BLOCK_BYTES;
    int64_t length = (ahead - first + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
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

/* Points `bytes` at the file from `offset`, and returns how many there are: at most `length`, 0 at
 * the end of the file, -1 after an error. It reads ahead, but not past `ahead`. */
static int64_t reader_get(struct reader *reader, int64_t offset, int64_t length, int64_t ahead,
                          const char **bytes)
{
    if ((offset < reader->first || offset >= reader->end) && !fill(reader, offset, ahead))
        return -1;
    if (offset >= reader->end)
        return 0;
    *bytes = reader->window + (offset - reader->first);
    return length < reader->end - offset ? length : reader->end - offset;
}

/* Bytes within one block. */
struct suspect {
    int64_t first, length;
    uint64_t checksum;
    struct io_origin origin;
    struct state_io_mark mark;
};

struct readback {
    struct reader reader;
    bool usable;
    struct suspect *suspects; /* allocated for the first */
    size_t suspect_count;
    struct io_fault loss;      /* not yet reported, as it may grow; `end` is -1 if there is none */
    char copied[COPIED_BYTES]; /* from the program's memory */
};

static void set_flag(struct iocheck_file *file, enum state_io_file_flag flag)
{
    file->extents.entry->flags |= flag;
}

static struct readback *start(struct iocheck_file *file)
{
    if (!file->readback) {
        file->readback = calloc(1, sizeof *file->readback);
        if (!file->readback)
            return NULL;
        file->readback->usable = reader_open(&file->readback->reader, &file->storage);
        file->readback->loss.end = -1;
    }
    if (!file->readback->usable)
        return NULL;
    reader_refresh(&file->readback->reader);
    return file->readback;
}

void readback_free(struct readback *readback)
{
    if (!readback)
        return;
    if (readback->reader.fd >= 0)
        close(readback->reader.fd);
    free(readback->reader.window);
    free(readback->suspects);
    free(readback);
}

static uint64_t checksum(const char *bytes, int64_t length)
{
    return fnv_add(FNV_START, bytes, (size_t)length);
}

static void flush_loss(struct iocheck_file *file)
{
    struct io_fault *loss = &file->readback->loss;

    if (loss->end < 0)
        return;
    loss->size = storage_size(&file->storage);
    report_fault(&file->reporter, loss, false);
    loss->end = -1;
}

/* Lost bytes that happen to match, such as zeros, must not cut one loss into many. */
static void add_loss(struct iocheck_file *file, const struct suspect *lost, bool unsettled)
{
    struct io_fault *loss = &file->readback->loss;

    if (loss->end < 0 || loss->site != lost->origin.site || lost->first < loss->end ||
        lost->first >= loss->end + BLOCK_BYTES) {
        flush_loss(file);
        *loss = report_fault_at(IO_CHECK_READ_BACK, IO_WRITE, lost->origin);
        loss->first = lost->first;
        loss->mark = lost->mark;
        loss->unsettled = unsettled;
    }
    loss->end = lost->first + lost->length;
}

static void add_suspect(struct iocheck_file *file, const struct suspect *suspect)
{
    struct readback *readback = file->readback;

    if (!readback->suspects)
        readback->suspects = malloc(SUSPECTS_MAX * sizeof *readback->suspects);
    if (readback->suspects && readback->suspect_count < SUSPECTS_MAX)
        readback->suspects[readback->suspect_count++] = *suspect;
    else
        set_flag(file, STATE_IO_VERIFY_PARTIAL);
}

/* Compares bytes that lie within one block. Returns false if they cannot be read. */
static bool compare_block(struct iocheck_file *file, const struct io_access *access,
                          const char *expected, int64_t offset, int64_t length, int64_t ahead)
{
    const char *found = NULL;
    int64_t got = reader_get(&file->readback->reader, offset, length, ahead, &found);
    int64_t low = 0, high = length;

    if (got < 0)
        return false;
    if (got == length && memcmp(found, expected, (size_t)length) == 0)
        return true;
    while (low < got && found[low] == expected[low])
        low++;
    while (got == length && found[high - 1] == expected[high - 1])
        high--;
    struct suspect differing = { offset + low, high - low, 0, access->origin, access->begin };
    if (access->collective) {
        differing.checksum = checksum(expected + low, high - low);
        add_suspect(file, &differing);
    } else {
        /* In atomic mode another rank may rightly have written over it already. */
        add_loss(file, &differing, file->atomic && file->extents.entry->members > 1);
    }
    return true;
}

static bool compare_run(struct iocheck_file *file, const struct io_access *access,
                        const char *expected, int64_t offset, int64_t length, int64_t ahead)
{
    for (int64_t end = offset + length; offset < end;) {
        int64_t part = BLOCK_BYTES - offset % BLOCK_BYTES;
        if (part > end - offset)
            part = end - offset;
        if (!compare_block(file, access, expected, offset, part, ahead))
            return false;
        expected += part;
        offset += part;
    }
    return true;
}

static bool compare_write(struct iocheck_file *file, const struct io_access *access,
                          const struct placement *placed, const struct io_source *source)
{
    char *copied = file->readback->copied;

    for (int64_t at = 0, run; at < access->bytes; at += run) {
        int64_t skipped = at % COPIED_BYTES, left = COPIED_BYTES - skipped;
        left = left < access->bytes - at ? left : access->bytes - at;
        if (skipped == 0 && !source_copy(source, at, left, copied)) {
            set_flag(file, STATE_IO_VERIFY_UNREAD);
            return false;
        }
        int64_t offset = view_locate(placed, at, &run);
        run = run < left ? run : left;
        if (offset < placed->first || offset + run > placed->end ||
            !compare_run(file, access, copied + skipped, offset, run, placed->end))
            return false;
        set_flag(file, STATE_IO_VERIFIED);
    }
    return true;
}

void readback_write(struct iocheck_file *file, const struct io_access *access,
                    const struct placement *placed, const struct io_source *source)
{
    /* In atomic mode the rank may rightly have written over it before it learnt of its end. */
    bool replaceable = file->atomic && access->deferred;

    if (placed->first < 0 || replaceable || !start(file)) {
        set_flag(file, STATE_IO_VERIFY_PARTIAL);
        return;
    }
    if (!compare_write(file, access, placed, source))
        set_flag(file, STATE_IO_VERIFY_PARTIAL);
    if (file->readback->reader.cached)
        set_flag(file, STATE_IO_VERIFY_CACHED);
    flush_loss(file);
}

static bool has_suspects(const struct iocheck_file *file)
{
    return file->readback && file->readback->suspect_count > 0;
}

static void clear_arrived(struct iocheck_file *file)
{
    struct readback *readback = start(file);
    size_t kept = 0;

    for (size_t i = 0; i < readback->suspect_count; i++) {
        const struct suspect *suspect = &readback->suspects[i];
        const struct suspect *last = &readback->suspects[readback->suspect_count - 1];
        int64_t ahead = (last->first > suspect->first ? last : suspect)->first + BLOCK_BYTES;
        const char *found = NULL;
        int64_t got = reader_get(&readback->reader, suspect->first, suspect->length, ahead, &found);
        if (got < 0)
            set_flag(file, STATE_IO_VERIFY_PARTIAL);
        else if (got < suspect->length || checksum(found, got) != suspect->checksum)
            readback->suspects[kept++] = *suspect;
    }
    readback->suspect_count = kept;
}

static bool touches(const struct suspect *suspect, int64_t first, int64_t end)
{
    return suspect->first < end && first < suspect->first + suspect->length;
}

/* Returns whether there were any. */
static bool drop_between(struct readback *readback, int64_t first, int64_t end)
{
    size_t count = readback->suspect_count;

    readback->suspect_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!touches(&readback->suspects[i], first, end))
            readback->suspects[readback->suspect_count++] = readback->suspects[i];
    return readback->suspect_count < count;
}

void readback_before_write(struct iocheck_file *file, const struct placement *placed,
                           bool collective)
{
    bool unplaced = placed->first < 0 && placed->bytes > 0;

    if (has_suspects(file) && (collective || unplaced || view_is_sparse(placed)))
        clear_arrived(file);
    if (!has_suspects(file))
        return;
    /* Where it is not known which suspects the write replaces, none of them can be judged. */
    if (drop_between(file->readback, placed->first, unplaced ? INT64_MAX : placed->end) &&
        (unplaced || view_is_sparse(placed)))
        set_flag(file, STATE_IO_VERIFY_PARTIAL);
}

void readback_cut(struct iocheck_file *file, int64_t size)
{
    if (has_suspects(file))
        drop_between(file->readback, size, INT64_MAX);
}

void readback_settle(struct iocheck_file *file)
{
    if (!has_suspects(file))
        return;
    clear_arrived(file);
    for (size_t i = 0; i < file->readback->suspect_count; i++)
        add_loss(file, &file->readback->suspects[i], fs_type_is_network(file->storage.type));
    file->readback->suspect_count = 0;
    flush_loss(file);
}
