#include "format/io_fault.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

/* File systems refuse writes somewhat before the last block is gone. */
enum { NEARLY_FULL_BYTES = 64 * 1024, PATH_LOGGED_MAX = 1024, MESSAGE_LOGGED_MAX = 400 };

static const char *const check_names[IO_CHECKS] = {
    "return", "count",       "size", "hole",   "read-back",
    "errno",  "end-of-file", "open", "handle", "retried",
};
static const char *const operation_names[IO_OPERATIONS] = { NULL, "write", "read" };
static const char *const status_names[IO_STATUSES] = { NULL, "true", "false", "ignored" };

/* A field is left out of the line when it has its default value. */
static const struct number {
    enum field key;
    size_t offset;
    int64_t fallback;
} numbers[] = {
    { FIELD_times, offsetof(struct io_fault, times), 1 },
    { FIELD_offset, offsetof(struct io_fault, offset), -1 },
    { FIELD_asked, offsetof(struct io_fault, asked), -1 },
    { FIELD_done, offsetof(struct io_fault, done), -1 },
    { FIELD_value_bytes, offsetof(struct io_fault, value_bytes), -1 },
    { FIELD_first, offsetof(struct io_fault, first), -1 },
    { FIELD_end, offsetof(struct io_fault, end), -1 },
    { FIELD_errno, offsetof(struct io_fault, error_number), 0 },
    { FIELD_size, offsetof(struct io_fault, size), -1 },
    { FIELD_free, offsetof(struct io_fault, free_bytes), -1 },
    { FIELD_size_limit, offsetof(struct io_fault, size_limit), -1 },
};
enum { NUMBERS = sizeof numbers / sizeof numbers[0], MARK_PARTS = 4 };

static void set_number(struct io_fault *fault, const struct number *number, int64_t value)
{
    memcpy((char *)fault + number->offset, &value, sizeof value);
}

struct io_fault io_fault_of(enum io_check check, enum io_operation operation)
{
    struct io_fault fault = { .check = check, .operation = operation };

    for (size_t i = 0; i < NUMBERS; i++)
        set_number(&fault, &numbers[i], numbers[i].fallback);
    return fault;
}

static void add_flag(struct event *event, enum field key, bool set)
{
    if (set)
        event_add_int(event, key, 1);
}

void io_fault_write(const struct io_fault *fault, struct event *event)
{
    const struct state_io_mark *at = &fault->mark;
    const uint64_t mark[MARK_PARTS] = { at->file, at->comm, at->world, at->contacts };

    event_begin(event, EVENT_io_fault);
    event_add_text(event, FIELD_check, check_names[fault->check]);
    event_add_text(event, FIELD_call, fault->call);
    event_add_text_n(event, FIELD_file, fault->path, PATH_LOGGED_MAX);
    for (size_t i = 0; i < NUMBERS; i++) {
        int64_t value;
        memcpy(&value, (const char *)fault + numbers[i].offset, sizeof value);
        if (value != numbers[i].fallback)
            event_add_int(event, numbers[i].key, value);
    }
    event_add_text(event, FIELD_op, operation_names[fault->operation]);
    event_add_text(event, FIELD_status, status_names[fault->status]);
    add_flag(event, FIELD_misuse, fault->misuse);
    add_flag(event, FIELD_unsettled, fault->unsettled);
    add_flag(event, FIELD_sparse, fault->sparse);
    event_add_text(event, FIELD_fs, fault->file_system);
    event_add_hex(event, FIELD_file_id, fault->file_id);
    event_add_hex(event, FIELD_site, fault->site);
    if (fault->check == IO_CHECK_READ_BACK)
        event_add_addresses(event, FIELD_mark, mark, MARK_PARTS);
    if (fault->message)
        event_add_text_n(event, FIELD_message, fault->message, MESSAGE_LOGGED_MAX);
}

static int index_of(const char *name, const char *const *names, int count, int fallback)
{
    for (int i = 0; name && i < count; i++)
        if (names[i] && strcmp(names[i], name) == 0)
            return i;
    return fallback;
}

static bool read_numbers(const struct event_line *line, struct io_fault *fault)
{
    for (size_t i = 0; i < NUMBERS; i++) {
        int64_t value = event_get_int(line, numbers[i].key, numbers[i].fallback);
        if (value < -1 || value > STATE_IO_OFFSET_MAX)
            return false;
        set_number(fault, &numbers[i], value);
    }
    return fault->times > 0 && fault->first <= fault->end && (fault->first < 0) == (fault->end < 0);
}

bool io_fault_read(const struct event_line *line, struct io_fault *fault)
{
    int check = index_of(event_get_text(line, FIELD_check), check_names, IO_CHECKS, -1);
    uint64_t mark[MARK_PARTS] = { 0 };

    if (line->kind != EVENT_io_fault || check < 0)
        return false;
    event_get_addresses(line, FIELD_mark, mark, MARK_PARTS);
    *fault = (struct io_fault){
        .check = check,
        .operation =
            index_of(event_get_text(line, FIELD_op), operation_names, IO_OPERATIONS, IO_OTHER),
        .status = index_of(event_get_text(line, FIELD_status), status_names, IO_STATUSES, 0),
        .misuse = event_get_int(line, FIELD_misuse, 0) != 0,
        .unsettled = event_get_int(line, FIELD_unsettled, 0) != 0,
        .sparse = event_get_int(line, FIELD_sparse, 0) != 0,
        .path = event_get_text(line, FIELD_file),
        .call = event_get_text(line, FIELD_call),
        .message = event_get_text(line, FIELD_message),
        .file_system = event_get_text(line, FIELD_fs),
        .file_id = event_get_hex(line, FIELD_file_id, 0),
        .site = event_get_hex(line, FIELD_site, 0),
        .mark = { (uint32_t)mark[0], (uint32_t)mark[1], (uint32_t)mark[2], (uint32_t)mark[3] },
    };
    return fault->path && fault->call && read_numbers(line, fault);
}

enum io_cause io_fault_cause(const struct io_fault *fault)
{
    switch (fault->error_number) {
    case ENOSPC:
        return IO_CAUSE_FULL;
    case EDQUOT:
        return IO_CAUSE_QUOTA;
    case EFBIG:
        return IO_CAUSE_LIMIT;
    case EIO:
    case ESTALE:
    case EROFS:
        return IO_CAUSE_DEVICE;
    default:
        break;
    }
    if (fault->size_limit >= 0 && fault->end > fault->size_limit)
        return IO_CAUSE_LIMIT;
    if (fault->free_bytes >= 0 && fault->free_bytes < NEARLY_FULL_BYTES)
        return IO_CAUSE_FULL;
    return IO_CAUSE_UNKNOWN;
}

const char *io_cause_text(enum io_cause cause)
{
    static const char *const texts[] = {
        [IO_CAUSE_FULL] = "the disk is full",
        [IO_CAUSE_QUOTA] = "the disk quota is used up",
        [IO_CAUSE_LIMIT] = "the file reached its size limit",
        [IO_CAUSE_DEVICE] = "the file system reported a fault",
    };
    return texts[cause];
}
