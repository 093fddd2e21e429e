#include "keeper/folder.h"

#include "base/alloc.h"
#include "base/map.h"
#include "format/event.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t format_start(const struct state_header *header, const char *job, char *line)
{
    struct event event;

    event_begin(&event, EVENT_start);
    event_add_int(&event, FIELD_version, EVENT_FORMAT_VERSION);
    event_add_text(&event, FIELD_job, job);
    event_add_hex(&event, FIELD_world, header->world);
    event_add_int(&event, FIELD_rank, header->rank);
    event_add_int(&event, FIELD_size, header->size);
    event_add_text_n(&event, FIELD_host, header->host, sizeof header->host);
    event_add_int(&event, FIELD_pid, header->pid);
    event_add_text_n(&event, FIELD_launcher, header->launcher, sizeof header->launcher);
    if (header->flags & STATE_SPAWNED) {
        event_add_hex(&event, FIELD_parent_world, header->parent_world);
        event_add_hex(&event, FIELD_parent_comm, header->parent_comm);
    }
    return event_format(&event, (struct event_time){ .wall_ms = header->started_ms }, line);
}

void rank_log_remove(struct rank_log *log, const struct folder *folder)
{
    if (log->name[0])
        folder_remove(folder, log->name);
    *log = (struct rank_log){ 0 };
}

int rank_log_write(struct rank_log *log, const struct folder *folder, const struct state *record)
{
    uint64_t latest_bytes = __atomic_load_n(&record->events.latest_bytes, __ATOMIC_ACQUIRE);
    size_t first = state_count(record, SECTION_first_events);
    size_t latest = state_count(record, SECTION_latest_events);
    char start[EVENT_LINE_MAX];

    if (!record->events.reports || first + latest_bytes == log->event_bytes)
        return 0;
    size_t start_bytes = format_start(&record->header, folder->job, start);
    uint64_t start_hash = hash_bytes(0, start, start_bytes);
    /* MPI_Init may have told the rank another number or size than its launcher did. */
    if (start_hash != log->start_hash)
        rank_log_remove(log, folder);
    snprintf(log->name, sizeof log->name, "rank-%d.log", record->header.rank);

    char *text = xmalloc(start_bytes + first + latest);
    size_t lasting = start_bytes + first,
           done = log->lasting_bytes < lasting ? log->lasting_bytes : lasting;
    memcpy(mempcpy(text, start, start_bytes), record->first_events, first);
    size_t length =
        lasting + state_events_unroll(record->latest_events, latest, latest_bytes, text + lasting);

    int file = folder_open(folder, log->name, O_WRONLY | O_CREAT);
    int error = file < 0 ? errno : write_whole(file, text + done, length - done, done);
    /* Half a line would read as damage. */
    if (file >= 0 && ftruncate(file, (off_t)(error ? done : length)) != 0 && !error)
        error = errno;
    close(file);
    free(text);
    log->event_bytes = first + latest_bytes;
    log->start_hash = start_hash;
    if (error && !done)
        folder_remove(folder, log->name);
    log->lasting_bytes = error ? done : lasting;
    return error;
}
