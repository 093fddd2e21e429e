#include "keeper/writer.h"

#include "base/alloc.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For each rank, beyond its copy: several times what a stall and a death add to a record. */
enum { SPARE_BYTES = 48 * 1024, SPARE_BYTES_MIN = 16 * 1024 };

/* A store to a hole would raise SIGBUS on a full disk. */
static bool reserve_record(int file, off_t start)
{
    bool is_reserved = ftruncate(file, start + STATE_BYTES) == 0 &&
                       posix_fallocate(file, start, offsetof(struct state, threads)) == 0;

    for (const struct state_layout *section = STATE_LAYOUT;
         is_reserved && section < STATE_LAYOUT + STATE_SECTIONS; section++)
        is_reserved = posix_fallocate(file, start + section->empty.offset,
                                      (off_t)section->reserved * section->empty.entry_bytes) == 0;
    return is_reserved;
}

struct state *writer_map(struct writer *writer, const struct state *empty, int64_t *offset)
{
    if (writer->has_copies)
        return NULL;
    if (writer->file < 0) {
        writer->file = folder_open(&writer->folder, writer->folder.host_file, O_RDWR);
        writer->lock = file_lock_take(writer->file);
    }
    *offset = (int64_t)writer->mapped * STATE_BYTES;

    struct state *record = MAP_FAILED;
    if (reserve_record(writer->file, *offset))
        record = mmap(NULL, STATE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, writer->file, *offset);
    if (record == MAP_FAILED) {
        writer->has_copies = ftruncate(writer->file, *offset) != 0;
        return NULL;
    }
    madvise(record, STATE_BYTES, MADV_RANDOM);
    record->header = empty->header;
    record->header.lock = writer->lock;
    memset(record->header.magic, 0, sizeof record->header.magic);
    memcpy(record->header.job, writer->folder.job, sizeof record->header.job);
    state_describe(record);
    writer->mapped++;
    return record;
}

static void close_file(struct writer *writer)
{
    close(writer->file);
    writer->file = -1;
    writer->half_bytes = 0;
}

/* With no `half_bytes`, the new file is as long as the copies, and is closed. */
static int replace_file(struct writer *writer, struct pack *pack, size_t half_bytes)
{
    const struct folder *folder = &writer->folder;
    char *name = xasprintf(".%s", folder->host_file);

    folder_remove(folder, name);
    int file = folder_open(folder, name, O_RDWR | O_CREAT | O_EXCL);
    int error = file < 0 ? errno : 0;
    uint64_t lock = half_bytes ? file_lock_take(file) : 0;
    size_t length = half_bytes ? 2 * half_bytes : pack->bytes.count;
    char *bytes = xmalloc(length);

    /* FUSE would send each page that has never been touched in a write of its own. */
    explicit_bzero(bytes, length);
    pack_seal(pack, half_bytes ? half_bytes : length, lock);
    memcpy(bytes, pack->bytes.items, pack->bytes.count);
    memcpy(bytes + half_bytes, pack->bytes.items, pack->bytes.count);
    error = error ? error : write_whole(file, bytes, length, 0);
    error = error ? error : folder_rename(folder, name, folder, folder->host_file);
    if (error) {
        close(file);
        folder_remove(folder, name);
    } else {
        close_file(writer);
        *writer = (struct writer){ *folder, file, true, 0, half_bytes, 0, lock };
    }
    if (!error && !half_bytes)
        close_file(writer);
    free(bytes);
    free(name);
    return error;
}

static int write_half(struct writer *writer, struct pack *pack)
{
    pack_seal(pack, writer->half_bytes, writer->lock);
    writer->next_half = !writer->next_half;
    return write_whole(writer->file, pack->bytes.items, pack->bytes.count,
                       writer->next_half * writer->half_bytes);
}

int writer_copy(struct writer *writer, struct pack *pack, bool is_last)
{
    size_t length = pack->bytes.count, ranks = pack->starts.count;
    int error = 0;

    if (is_last || length + ranks * SPARE_BYTES_MIN > writer->half_bytes) {
        error = replace_file(writer, pack, is_last ? 0 : length + ranks * SPARE_BYTES);
        if (!error)
            return 0;
    }
    if (length <= writer->half_bytes && error != ENOENT)
        error = write_half(writer, pack);
    if (!error || writer->mapped)
        return error;

    /* Removing the old copies may also free the room for new ones. */
    close_file(writer);
    folder_remove(&writer->folder, writer->folder.host_file);
    return replace_file(writer, pack, is_last ? 0 : length);
}
