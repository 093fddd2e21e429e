#include "format/io_fault.h"

#include <errno.h>
#include <string.h>

/* File systems refuse writes somewhat before the last block is gone. */
enum {
    NEARLY_FULL_BYTES = 64 * 1024,
    PATH_LOGGED_MAX = 1024,
    MESSAGE_LOGGED_MAX = 400,
    MARK_PARTS = 4
};

static const char *const check_names[IO_CHECKS] = {
    "return",      "count", "size",   "hole",    "read-back", "errno",
    "end-of-file", "open",  "handle", "retried", "removed",   "mapped",
};
static const char *const operation_names[IO_OPERATIONS] = { NULL, "write", "read" };
static const char *const status_names[IO_STATUSES] = { NULL, "true", "false", "ignored" };

/* X(field, member, the value at which it is left out of the line) */
#define NUMBERS(X)                                                                                 \
    X(times, times, 1)                                                                             \
    X(offset, offset, -1)                                                                          \
    X(asked, asked, -1)                                                                            \
    X(done, done, -1)                                                                              \
    X(value_bytes, value_bytes, -1)                                                                \
    X(first, first, -1)                                                                            \
    X(end, end, -1)                                                                                \
    X(errno, error_number, 0)                                                                      \
    X(size, size, -1)                                                                              \
    X(free, free_bytes, -1)                                                                        \
    X(size_limit, size_limit, -1)                                                                  \
    X(misuse, misuse, 0)                                                                           \
    X(unsettled, unsettled, 0)                                                                     \
    X(ordinary, ordinary, 0)                                                                       \
    X(age_ms, age_ms, 0)                                                                           \
    X(sparse, sparse, 0)
#define DEFAULT(key, member, fallback) .member = (fallback),
#define WRITE(key, member, fallback) add_number(event, FIELD_##key, fault->member, fallback);
#define READ(key, member, fallback)                                                                \
    fault->member = take_number(event_find(fields, count, FIELD_##key), fallback, &possible);

struct io_fault io_fault_of(enum io_check check, enum io_operation operation)
{
    return (struct io_fault){ .check = check, .operation = operation, NUMBERS(DEFAULT) };
}

static void add_number(struct event *event, enum field key, int64_t value, int64_t fallback)
{
    if (value != fallback)
        event_add_int(event, key, value);
}

void io_fault_write(const struct io_fault *fault, struct event *event)
{
    const struct state_io_mark *at = &fault->mark;
    const uint64_t mark[MARK_PARTS] = { at->file, at->comm, at->world, at->contacts };

    event_begin(event, EVENT_io_fault);
    event_add_text(event, FIELD_check, check_names[fault->check]);
    event_add_text(event, FIELD_call, fault->call);
    event_add_text_n(event, FIELD_file, fault->path, PATH_LOGGED_MAX);
    NUMBERS(WRITE)
    event_add_text(event, FIELD_op, operation_names[fault->operation]);
    event_add_text(event, FIELD_status, status_names[fault->status]);
    event_add_text(event, FIELD_fs, fault->file_system);
    event_add_text(event, FIELD_mount, fault->mount);
    event_add_hex(event, FIELD_file_id, fault->file_id);
    event_add_hex(event, FIELD_site, fault->site);
    if (fault->check == IO_CHECK_READ_BACK)
        event_add_addresses(event, FIELD_mark, mark, MARK_PARTS);
    event_add_text_n(event, FIELD_message, fault->message, MESSAGE_LOGGED_MAX);
}

static int index_of(const char *name, const char *const *names, int count, int fallback)
{
    for (int i = 0; name && i < count; i++)
        if (names[i] && strcmp(names[i], name) == 0)
            return i;
    return fallback;
}

static int64_t take_number(const char *text, int64_t fallback, bool *possible)
{
    int64_t value = event_to_int(text, fallback);
    *possible &= value >= -1 && value <= STATE_IO_OFFSET_MAX;
    return value;
}

bool io_fault_read(const struct event_field *fields, size_t count, struct io_fault *fault)
{
#define TEXT(key) event_find(fields, count, FIELD_##key)
    uint64_t mark[MARK_PARTS] = { 0 };
    bool possible = true;

    event_to_addresses(TEXT(mark), mark, MARK_PARTS);
    *fault = (struct io_fault){
        .check = index_of(TEXT(check), check_names, IO_CHECKS, IO_CHECKS),
        .operation = index_of(TEXT(op), operation_names, IO_OPERATIONS, IO_OTHER),
        .status = index_of(TEXT(status), status_names, IO_STATUSES, 0),
        .path = TEXT(file),
        .call = TEXT(call),
        .message = TEXT(message),
        .mount = TEXT(mount),
        .file_system = TEXT(fs),
        .file_id = event_to_hex(TEXT(file_id), 0),
        .site = event_to_hex(TEXT(site), 0),
        .mark = { (uint32_t)mark[0], (uint32_t)mark[1], (uint32_t)mark[2], (uint32_t)mark[3] },
    };
    NUMBERS(READ)
    return possible && fault->check != IO_CHECKS && fault->path && fault->call &&
           fault->times > 0 && fault->first <= fault->end && (fault->first < 0) == (fault->end < 0);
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
