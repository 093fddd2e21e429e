#include "host/facts.h"

#include "format/ascii.h"
#include "format/textbuf.h"
#include "record/tables/log.h"
#include "system/keep_errno.h"
#include "system/kernel_file.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>

enum { PATH_BYTES = 400, TIMES_MAX = 3, SHORT_BYTES = 16 << 20 };

static void log_room(const char *use, const char *path, int64_t unless_free)
{
    struct event event;
    struct statfs status;

    if (!path)
        return;
    event_begin(&event, EVENT_room);
    event_add_text(&event, FIELD_use, use);
    event_add_text_n(&event, FIELD_path, path, PATH_BYTES);
    if (statfs(path, &status) != 0) {
        event_add_int(&event, FIELD_error, errno);
    } else if (!status.f_blocks || (int64_t)status.f_bavail * status.f_bsize >= unless_free) {
        return; /* a tmpfs with no limit has no blocks */
    } else {
        event_add_int(&event, FIELD_size, (int64_t)status.f_blocks * status.f_bsize);
        event_add_int(&event, FIELD_free, (int64_t)status.f_bavail * status.f_bsize);
    }
    log_append(&event);
}

static void log_folders(int64_t unless_free)
{
    log_room("shm", "/dev/shm", unless_free);
    log_room("session", getenv("PMIX_SERVER_TMPDIR"), unless_free);
}

void room_log_if_short(void)
{
    log_folders(SHORT_BYTES);
}

void facts_log_room(void)
{
    static atomic_uint times;
    KEEP_ERRNO;

    if (times++ < TIMES_MAX)
        log_folders(INT64_MAX);
}

struct mappings {
    uint64_t address;
    char file[PATH_BYTES], device[PATH_BYTES];
};

static void copy_path(char *to, const char *path)
{
    struct textbuf text = textbuf_on(to, PATH_BYTES);
    textbuf_add(&text, path);
}

static void take_mapping(const char *line, void *context)
{
    static const char *const gpus[] = { "/dev/nvidia", "/dev/kfd", "/dev/dri/" };
    struct mappings *mappings = context;
    const char *path = strchr(line, '/');
    char *rest;

    if (!path)
        return;
    if (strtoull(line, &rest, 16) <= mappings->address &&
        mappings->address < strtoull(rest + 1, NULL, 16))
        copy_path(mappings->file, path);
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++)
        if (text_starts_with(path, gpus[i]))
            copy_path(mappings->device, path);
}

void facts_log_mappings(uint64_t address)
{
    KEEP_ERRNO;
    struct mappings mappings = { .address = address };
    struct event event;

    kernel_file_lines("/proc/self/maps", take_mapping, &mappings);
    event_begin(&event, EVENT_memory_map);
    event_add_text(&event, FIELD_file, *mappings.file ? mappings.file : NULL);
    event_add_text(&event, FIELD_device, *mappings.device ? mappings.device : NULL);
    if (event.field_count > 0)
        log_append(&event);
}
