#include "load/read/host_file.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAGIC_BYTES = sizeof STATE_MAGIC - 1,
    SEARCH_STEP = 16 * 1024,
    SEARCH_BYTES_MAX = 2 * STATE_BYTES, /* without a record */
    RECORDS_MAX = 1 << 16,
};

static bool read_header(struct host_file *file, struct host_record *record,
                        struct complaint *complaint)
{
    struct state_header *header = &record->header;

    input_read(&file->input, header, sizeof *header, record->offset);
    if (file->input.size - record->offset < offsetof(struct state_header, host_ranks))
        return complain(complaint, "is too short for a record: %zu bytes", file->input.size);
    if (!origin_from_header(&file->origin, header, complaint))
        return false;
    if (header->version == 1)
        version_1_update_header(header);
    else if (header->directory_offset < sizeof *header)
        memset((char *)header + header->directory_offset, 0,
               sizeof *header - header->directory_offset);
    return header->bytes >= sizeof *header || complain(complaint, "has a damaged header");
}

/* Returns the file's size if there is none. */
static size_t search_magic(struct open_input *input, size_t from)
{
    char bytes[SEARCH_STEP + MAGIC_BYTES];

    for (size_t at = from; at < input->size && at - from < SEARCH_BYTES_MAX; at += SEARCH_STEP) {
        input_read(input, bytes, sizeof bytes, at);
        const char *found = memmem(bytes, sizeof bytes, STATE_MAGIC, MAGIC_BYTES);
        if (found)
            return at + (size_t)(found - bytes);
    }
    return input->size;
}

static int compare_records(const void *a, const void *b)
{
    const struct state_header *first = &((const struct host_record *)a)->header;
    const struct state_header *second = &((const struct host_record *)b)->header;
    int order = COMPARE(first->rank, second->rank);
    order = order ? order : COMPARE(second->started_ms, first->started_ms);
    return order ? order : COMPARE(second->copied_ns, first->copied_ns);
}

/* Returns how many ranks the file should have and lacks. */
static size_t walk(struct host_file *file, bool trusts_lengths, struct complaint *complaint)
{
    struct origin origin = { 0 };
    size_t expected = 0, found = 0;

    file->records.count = 0;
    for (size_t at = 0, tries = 0; at < file->input.size && tries < RECORDS_MAX; tries++) {
        struct host_record record = { .offset = at };
        bool is_record = read_header(file, &record, complaint);

        if (is_record) {
            /* One large read, where each record would be a small one that waits for the last. */
            if (file->reads_ahead && !at && record.header.copy_bytes && !record.header.lock)
                posix_fadvise(file->input.descriptor, 0, 0, POSIX_FADV_WILLNEED);
            origin = file->records.count ? origin : file->origin;
            ARRAY_PUSH(&file->records, record);
            expected = record.header.host_ranks > expected ? record.header.host_ranks : expected;
        }
        at = is_record && trusts_lengths ? at + record.header.bytes
                                         : search_magic(&file->input, at + 1);
    }
    file->origin = origin;
    ARRAY_SORT(&file->records, compare_records);
    for (size_t i = 0; i < file->records.count; i++)
        found += !i || file->records.items[i].header.rank != file->records.items[i - 1].header.rank;
    return expected > found ? expected - found : 0;
}

bool host_file_open(struct host_file *file, const struct input *input, struct complaint *complaint)
{
    struct complaint first = { "" };

    host_file_close(file);
    file->is_open = input_open(input, &file->input);
    /* Only parts are read, so the system should not fetch the rest. */
    posix_fadvise(file->input.descriptor, 0, 0, POSIX_FADV_RANDOM);
    size_t missing = walk(file, true, &first) ? walk(file, false, &first) : 0;

    if (file->input.error)
        complain(complaint, "cannot be read: %s", file_error(file->input.error));
    else if (!file->records.count)
        complain(complaint, "%s", file->input.size ? first.text : "is empty");
    else if (missing)
        complain(complaint, "is cut short or damaged, which hides %zu of its ranks", missing);
    return file->records.count > 0;
}

void host_file_close(struct host_file *file)
{
    if (file->is_open)
        input_close(&file->input);
    file->is_open = false;
    file->records.count = 0;
}

void host_file_free(struct host_file *file)
{
    host_file_close(file);
    ARRAY_FREE(&file->records);
}

size_t host_file_find(const struct host_file *file, int rank)
{
    size_t low = 0;

    for (size_t high = file->records.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (file->records.items[middle].header.rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
