/* A bundle's files, in memory and as a tar.gz. */
#include "site/bundle/bundle.h"

#include "base/file.h"
#include "base/human.h"
#include "base/text.h"
#include "load/find/catalog.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

/* Records shrink to a tenth or a fiftieth, and zeros to a thousandth. */
static const uint64_t UNPACKED_MAX = UINT64_C(16) << 30, UNPACKED_FREELY = 128 << 20;
enum { SHRINKING_MAX = 300, BLOCK_BYTES = 128 * 1024, TAR_MAGIC_AT = 257 };

json_t *json_hex(uint64_t value)
{
    char text[sizeof "0x0123456789abcdef"];
    snprintf(text, sizeof text, "0x%" PRIx64, value);
    return json_string(text);
}

uint64_t json_hex_value(const json_t *text)
{
    return event_to_hex(json_string_value(text), 0);
}

void bundle_add(struct bundle *bundle, const char *name, const void *bytes, size_t size)
{
    map_put_index(&bundle->by_name, hash_text(0, name), bundle->files.count);
    ARRAY_PUSH(&bundle->files, (struct bundle_file){ name, bytes, size });
}

const struct bundle_file *bundle_find(const struct bundle *bundle, const char *name)
{
    size_t index;
    return map_get_index(&bundle->by_name, hash_text(0, name), &index) ? &bundle->files.items[index]
                                                                       : NULL;
}

void bundle_free(struct bundle *bundle)
{
    ARRAY_FREE(&bundle->files);
    map_free(&bundle->by_name);
    arena_free(&bundle->arena);
}

static bool write_file(struct archive *archive, const char *top, const struct bundle_file *file)
{
    struct archive_entry *entry = archive_entry_new();
    char *path = xasprintf("%s/%s", top, file->name);
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, (la_int64_t)file->size);
    archive_entry_set_mtime(entry, time(NULL), 0);
    bool is_written = archive_write_header(archive, entry) == ARCHIVE_OK &&
                      archive_write_data(archive, file->bytes, file->size) >= 0;
    archive_entry_free(entry);
    free(path);
    return is_written;
}

static uint64_t unpacked_limit(uint64_t packed)
{
    uint64_t limit = UNPACKED_FREELY + packed * SHRINKING_MAX;
    return packed < UNPACKED_MAX && limit < UNPACKED_MAX ? limit : UNPACKED_MAX;
}

int64_t bundle_write(const struct bundle *bundle, const char *top, int descriptor,
                     struct strbuf *error)
{
    struct archive *archive = archive_write_new();
    archive_write_set_format_pax_restricted(archive);
    archive_write_add_filter_gzip(archive);
    archive_write_set_bytes_in_last_block(archive, 1);
    bool is_written = archive_write_open_fd(archive, descriptor) == ARCHIVE_OK;
    for (size_t i = 0; is_written && i < bundle->files.count; i++)
        is_written = write_file(archive, top, &bundle->files.items[i]);
    is_written = is_written && archive_write_close(archive) == ARCHIVE_OK;

    int64_t packed = is_written ? archive_filter_bytes(archive, -1) : -1;
    if (!is_written) {
        strbuf_add(error, archive_errno(archive) > 0 ? strerror(archive_errno(archive))
                                                     : archive_error_string(archive));
    } else if ((uint64_t)archive_filter_bytes(archive, 0) > unpacked_limit((uint64_t)packed)) {
        strbuf_printf(error, "its records take more than the limit of %s",
                      human_bytes(unpacked_limit((uint64_t)packed)).text);
        packed = -1;
    }
    archive_write_free(archive);
    return packed;
}

/* A browser may have taken off the compression. */
bool bundle_is_at(const char *path)
{
    char start[TAR_MAGIC_AT + sizeof "ustar"] = "";
    struct open_input opened;
    if (input_open(&(struct input){ .path = path }, &opened))
        input_read(&opened, start, sizeof start, 0);
    input_close(&opened);
    return (text_starts_with(start, "\x1f\x8b") ||
            memcmp(start + TAR_MAGIC_AT, "ustar", strlen("ustar")) == 0) &&
           !rank_file_name_is_compressed(text_basename(path));
}

/* zlib unpacks, because libarchive does not test the checksum of a gzip stream. */
struct source {
    gzFile file;
    uint64_t unpacked, kept, limit;
    const char *fault;
    char block[BLOCK_BYTES];
};

static const char TOO_LARGE[] = "is too large", DAMAGED[] = "is damaged or cut short";

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    struct source *source = context;
    int count = gzread(source->file, source->block, BLOCK_BYTES), status;
    (void)archive;
    gzerror(source->file, &status);
    if (status != Z_OK)
        source->fault = DAMAGED;
    else if ((source->unpacked += (uint64_t)count) > source->limit)
        source->fault = TOO_LARGE;
    *block = source->block;
    return source->fault ? ARCHIVE_FATAL : count;
}

static bool leaves_its_folder(const char *path)
{
    return *path == '/' || text_starts_with(path, "../") || strstr(path, "/../") ||
           text_ends_with(path, "/..") || strcmp(path, "..") == 0;
}

/* Returns NULL, or what is wrong with the archive. */
static const char *read_entry(struct bundle *bundle, struct archive *archive,
                              struct archive_entry *entry, struct source *source)
{
    const char *path = archive_entry_pathname(entry);
    mode_t type = archive_entry_hardlink(entry) ? AE_IFLNK : archive_entry_filetype(entry);
    uint64_t size = (uint64_t)archive_entry_size(entry);
    if (!path)
        return DAMAGED;
    if (leaves_its_folder(path) || (type != AE_IFREG && type != AE_IFDIR))
        return arena_printf(&bundle->arena, "is refused: it has %s, %.200s",
                            leaves_its_folder(path) ? "a path that leaves its folder"
                                                    : "a link or a special file",
                            path);
    if (type == AE_IFDIR)
        return NULL;
    if (size > source->limit - source->kept)
        return TOO_LARGE;
    source->kept += size;

    path += text_starts_with(path, "./") ? 2 : 0;
    const char *name =
        arena_strdup(&bundle->arena, strchr(path, '/') ? strchr(path, '/') + 1 : path);
    char *bytes = arena_alloc(&bundle->arena, size + 1, 1);
    for (size_t done = 0; done < size;) {
        la_ssize_t count = archive_read_data(archive, bytes + done, size - done);
        if (count <= 0)
            return DAMAGED;
        done += (size_t)count;
    }
    bundle_add(bundle, name, bytes, size);
    return NULL;
}

static const char *read_entries(struct bundle *bundle, struct source *source)
{
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    const char *fault = NULL;
    archive_read_support_format_tar(archive);
    if (archive_read_open(archive, source, NULL, read_block, NULL) != ARCHIVE_OK)
        fault = "is not a bundle of mpiwhy's, or is damaged";
    for (int status; !fault && (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;)
        fault = status == ARCHIVE_OK || status == ARCHIVE_WARN
                    ? read_entry(bundle, archive, entry, source)
                    : DAMAGED;
    /* The checksum comes last. */
    for (const void *block; !fault && read_block(archive, source, &block) > 0;)
        continue;
    archive_read_free(archive);
    return source->fault ? source->fault : fault;
}

bool bundle_read(struct bundle *bundle, const char *path, struct strbuf *error)
{
    struct stat status;
    int descriptor = file_open(path, &status);
    if (descriptor < 0) {
        strbuf_printf(error, "cannot be read: %s", file_error(errno));
        return false;
    }
    struct source *source = xcalloc(1, sizeof *source);
    source->limit = unpacked_limit((uint64_t)status.st_size);
    source->file = gzdopen(descriptor, "rb");
    if (!source->file)
        out_of_memory();
    const char *fault =
        (uint64_t)status.st_size > UNPACKED_MAX ? TOO_LARGE : read_entries(bundle, source);
    if (fault)
        strbuf_add(error, fault);
    if (fault == TOO_LARGE)
        strbuf_printf(error, ": a bundle of %s may unpack to %s at most",
                      human_bytes((uint64_t)status.st_size).text, human_bytes(source->limit).text);
    gzclose(source->file);
    free(source);
    return !fault;
}
