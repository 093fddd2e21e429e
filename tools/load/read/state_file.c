#include "load/read/state_file.h"

#include "base/file.h"
#include "load/read/deferred.h"
#include "load/read/host_file.h"
#include "model/job.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
    DIRECTORY_BYTES_MAX = 8192,
    RECORD_BYTES_MAX = 4 * STATE_BYTES, /* leaves later versions room */
    CLOCKS_APART_SECONDS = 60,
    PERIOD_SECONDS_MAX = 60,
};

struct state_file *state_file_create(void)
{
    struct state_file *file = xcalloc(1, sizeof *file);

    /* Only the pages that a record fills cost memory. */
    file->state = mmap(NULL, sizeof *file->state, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (file->state == MAP_FAILED || inflateInit(&file->inflater) != Z_OK)
        out_of_memory();
    return file;
}

void state_file_destroy(struct state_file *file)
{
    host_file_free(&file->host);
    ARRAY_FREE(&file->copy);
    ARRAY_FREE(&file->entries);
    ARRAY_FREE(&file->deflated);
    inflateEnd(&file->inflater);
    munmap(file->state, sizeof *file->state);
    free(file);
}

void state_file_close(struct state_file *file)
{
    host_file_close(&file->host);
    file->path = NULL;
}

/* A copy is read in one piece, since its keeper may write over it. */
static bool read_bytes(struct state_file *file, void *buffer, size_t size, size_t offset)
{
    struct open_input copy = { .bytes = file->copy.items, .size = file->copy.count };
    struct open_input *input = &file->host.input;

    if (copy.size ? input_read(&copy, buffer, size, offset)
                  : input_read(input, buffer, size, file->offset + offset))
        return true;
    if (input->error)
        return complain(&file->damage, "cannot be read: %s", file_error(input->error));
    return complain(&file->damage, "has a damaged directory, or is cut short");
}

/* `place` is where it stands in its directory, which is mostly where it does in ours. */
static void take_section(struct state_file *file, struct state_section section, size_t place)
{
    bool is_in_place = place < STATE_SECTIONS && STATE_LAYOUT[place].empty.id == section.id;

    for (size_t i = is_in_place ? place : 0; i < (is_in_place ? place + 1 : STATE_SECTIONS); i++) {
        if (STATE_LAYOUT[i].empty.id != section.id)
            continue;
        if (section.version > STATE_LAYOUT[i].empty.version)
            complain(&file->damage, "has a section that only a newer mpiwhy reads");
        else if (!section.entry_bytes || section.count > STATE_LAYOUT[i].most ||
                 (uint64_t)section.count * section.entry_bytes > RECORD_BYTES_MAX ||
                 section.deflated_bytes > RECORD_BYTES_MAX)
            complain(&file->damage, "has a damaged directory");
        else
            file->sections[i] = section;
    }
}

static void read_directory(struct state_file *file)
{
    const struct state_header *header = &file->state->header;
    struct state_section stored[DIRECTORY_BYTES_MAX / sizeof(struct state_section)];
    size_t count = header->directory_count;
    size_t step = header->directory_entry_bytes;

    if (header->version == 1) {
        count = version_1_directory(&file->host.input, stored);
        step = sizeof *stored;
    } else if (step < sizeof *stored || count * step > sizeof stored ||
               !read_bytes(file, stored, count * step, header->directory_offset)) {
        count = complain(&file->damage, "has a damaged directory");
    }
    memset(file->sections, 0, sizeof file->sections);
    for (size_t i = 0; i < count; i++) {
        struct state_section section;
        memcpy(&section, (char *)stored + i * step, sizeof section);
        take_section(file, section, i);
    }
}

static bool read_entries(struct state_file *file, const struct state_section *stored, char *to)
{
    size_t size = (size_t)stored->count * stored->entry_bytes;
    z_stream *stream = &file->inflater;

    if (!stored->deflated_bytes)
        return read_bytes(file, to, size, stored->offset);
    inflateReset(stream);
    inflateValidate(stream, !file->is_verified);
    stream->next_in = (Bytef *)ARRAY_RESERVE(&file->deflated, stored->deflated_bytes);
    stream->avail_in = stored->deflated_bytes;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)size;
    return (read_bytes(file, stream->next_in, stored->deflated_bytes, stored->offset) &&
            inflate(stream, Z_FINISH) == Z_STREAM_END && !stream->avail_out) ||
           complain(&file->damage, "has a damaged section");
}

size_t state_file_read(struct state_file *file, enum state_section_index section)
{
    const struct state_section *stored = &file->sections[section];
    const struct state_section *ours = &STATE_LAYOUT[section].empty;
    char *table = (char *)file->state + ours->offset;
    size_t count = stored->count;

    if (count && stored->entry_bytes == ours->entry_bytes) {
        count = read_entries(file, stored, table) ? count : 0;
    } else if (count) {
        size_t shared =
            stored->entry_bytes < ours->entry_bytes ? stored->entry_bytes : ours->entry_bytes;

        ARRAY_RESERVE(&file->entries, count * stored->entry_bytes);
        count = read_entries(file, stored, file->entries.items) ? count : 0;
        memset(table, 0, count * ours->entry_bytes);
        for (size_t i = 0; i < count; i++)
            memcpy(table + i * ours->entry_bytes, file->entries.items + i * stored->entry_bytes,
                   shared);
    }
    if (!count && ours->count)
        memset(table, 0, ours->entry_bytes);
    if (file->sections[SECTION_threads].count > 1)
        count = deferred_add_twins(file->state, section, count);
    return file->state->directory[section].count = (uint32_t)count;
}

/* Returns false if the record is cut, or is a copy that is not as its keeper wrote it. */
static bool take_record(struct state_file *file, const struct host_record *record)
{
    const struct state_header *header = &record->header;
    size_t length = header->copy_bytes;

    file->state->header = *header;
    file->offset = record->offset;
    file->copy.count = 0;
    file->is_verified = false;
    if (file->host.input.size - record->offset < (length ? length : header->bytes))
        return complain(&file->damage, "is cut short, at %zu bytes", file->host.input.size);
    if (length < sizeof *header || length > RECORD_BYTES_MAX)
        return !length || complain(&file->damage, "has a damaged header");
    ARRAY_RESERVE(&file->copy, length);
    read_bytes(file, file->copy.items, length, 0);
    file->copy.count = length;
    memset(file->copy.items + offsetof(struct state_header, checksum), 0, sizeof header->checksum);
    file->is_verified = crc32(0, (Bytef *)file->copy.items, (uInt)length) == header->checksum;
    return file->is_verified ||
           complain(&file->damage, "has a damaged record of rank %d", header->rank);
}

/* A copy that is being written is not whole, but the one before it is. */
static bool take_whole_record(struct state_file *file, int rank)
{
    const struct host_file *host = &file->host;

    for (size_t i = host_file_find(host, rank);
         i < host->records.count && host->records.items[i].header.rank == rank; i++) {
        file->damage = (struct complaint){ "" };
        if (take_record(file, &host->records.items[i]))
            return true;
    }
    return false;
}

static bool find_record(struct state_file *file, const struct input *input, int rank)
{
    struct host_file *host = &file->host;
    struct complaint hidden = { "" };

    if (file->path && strcmp(file->path, input->path) == 0 && !input->bytes &&
        take_whole_record(file, rank))
        return true;
    file->path = input->path;
    bool has_records = host_file_open(host, input, &hidden);
    if (has_records && take_whole_record(file, rank))
        return true;

    size_t newest = host_file_find(host, rank);
    file->damage = has_records ? (struct complaint){ "" } : hidden;
    if (newest == host->records.count || host->records.items[newest].header.rank != rank)
        return complain(&file->damage, "belongs to rank %d", host->origin.rank);
    take_record(file, &host->records.items[newest]);
    return true;
}

bool state_file_open(struct state_file *file, const struct input *input, int rank)
{
    if (!find_record(file, input, rank))
        return false;
    origin_from_header(&file->origin, &file->state->header, &file->damage);
    read_directory(file);
    bool has_head = state_file_read(file, SECTION_summary) &&
                    state_file_read(file, SECTION_watch) && state_file_read(file, SECTION_end);
    if (file->state->header.version == 1)
        version_1_update_summary(&file->state->summary);
    state_file_read(file, SECTION_threads);
    deferred_add_instant_requests(file->state);
    state_file_read(file, SECTION_events);
    /* Again, so that the tables of a running rank are no older than what the head says of them. */
    if (!file->copy.count)
        read_directory(file);
    return has_head || complain(&file->damage, "has a damaged directory");
}

static enum copy_age age_of_copy(const struct state_file *file, double period)
{
    const struct state_header *header = &file->state->header;
    int descriptor = file->host.input.descriptor;
    enum file_lock lock =
        descriptor < 0 ? FILE_LOCK_RELEASED : file_lock_test(descriptor, header->lock);
    double late = (double)time(NULL) - (double)header->copied_ms / 1000 - 1.5 * period;

    if (lock == FILE_LOCK_HELD)
        return late > CLOCKS_APART_SECONDS ? COPY_OVERDUE : COPY_CURRENT;
    return lock == FILE_LOCK_RELEASED || late > 0 ? COPY_LAST : COPY_RECENT;
}

struct pulse state_file_pulse(const struct state_file *file)
{
    const struct state *state = file->state;
    const struct state_watch *watch = &state->watch;
    bool may_survive = state->end.how == STATE_END_FAULT &&
                       (state->end.flags & STATE_END_HANDLED) &&
                       !(state->end.flags & STATE_END_LEAVING);
    struct pulse pulse = {
        .heartbeat = watch->heartbeat,
        .progress = state_progress(state),
        .ended = state->end.how != STATE_END_NONE && !may_survive,
        .starting = state->summary.stage == STATE_INITIALIZING,
        .silent = state->header.flags & STATE_SILENT,
    };

    /* Otherwise the rank has moved on since the watchdog's last tick. */
    if (pulse.progress == watch->progress && watch->progress_tick <= watch->tick) {
        pulse.idle_seconds = ticks_seconds(watch->tick - watch->progress_tick);
        pulse.quiet = watch->flags & STATE_WATCH_QUIET;
        pulse.in_nan_loop = watch->flags & STATE_WATCH_NAN_LOOP;
    }
    if ((state->header.flags & STATE_COPY) && !pulse.ended && !pulse.silent) {
        pulse.period_seconds = fmin(state->header.period_ms / 1000.0, PERIOD_SECONDS_MAX);
        pulse.copy = age_of_copy(file, pulse.period_seconds);
    }
    return pulse;
}
