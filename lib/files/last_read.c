#include "files/last_read.h"

#include <string.h>

#include "files/alone.h"
#include "files/descriptor.h"
#include "files/report.h"
#include "record/tables/recorder.h"
#include "stack/stack.h"
#include "system/futex.h"
#include "system/libc.h"

enum {
    CALLS_SINCE_MAX = 3, /* enough to tell the other ranks, and to abort */
    BLOCK_BYTES = 512,
    STACKS_MAX = 32,
};

/* One that a buffer asked for costs no system call, and is looked at only if it is still open. */
static struct {
    int descriptor;
    struct libc_call call;
    uint64_t calls_before;
} buffered = { .descriptor = -1 };

static struct {
    bool is_set;
    struct descriptor file;
    struct io_fault fault;
    const void *caller;
    uint64_t calls_before;
    int64_t at_ms;
    size_t depth;
    uint64_t frames[STACK_MAX_FRAMES];
} latest;

static uint64_t calls_made(void)
{
    return recorder.state->threads[0].entries;
}

/* Text is read to its end as a matter of course. An empty file is the shortest restart of all. */
static bool is_binary(int descriptor, int64_t size)
{
    char start[BLOCK_BYTES];
    ssize_t length = libc.pread(descriptor, start, sizeof start, 0);

    return size == 0 || (length > 0 && memchr(start, '\0', (size_t)length));
}

static bool look(const struct libc_call *call, struct descriptor *file, struct io_fault *fault)
{
    struct stat status;

    if (!descriptor_look(call->descriptor, file, &status) ||
        !is_binary(call->descriptor, file->size))
        return false;
    *fault = io_fault_of(IO_CHECK_END, IO_READ);
    fault->ordinary = true;
    fault->call = call->name;
    fault->size = file->size;
    fault->asked = (int64_t)call->length;
    fault->done = call->result;
    fault->value_bytes = call->action == LIBC_READ_ITEMS ? call->flags : -1;
    return true;
}

static void keep(const void *argument)
{
    static unsigned stack_count;
    const struct libc_call *call = argument;
    struct descriptor file;
    struct io_fault fault;

    if (!look(call, &file, &fault))
        return;
    bool is_same_file = latest.is_set && latest.calls_before == calls_made() &&
                        strcmp(latest.file.path, file.path) == 0;
    /* Asking for as much again is a loop that reads to the end; for less, it is the same read. */
    if (is_same_file) {
        latest.fault.unsettled |=
            latest.caller == call->caller && latest.fault.asked == fault.asked;
        return;
    }
    fault.unsettled = call->result == 0 && file.size % fault.asked == 0 && file.size > 0;
    latest.is_set = true;
    latest.file = file;
    latest.fault = fault;
    latest.caller = call->caller;
    latest.calls_before = calls_made();
    latest.at_ms = monotonic_ms();
    latest.depth = stack_count++ < STACKS_MAX ? stack_of_self(latest.frames, STACK_MAX_FRAMES) : 0;
}

/* Buffers are round in size, and Python asks for one byte more than there is. */
bool last_read_is_exact(const struct libc_call *call)
{
    return (call->action == LIBC_READ_ITEMS && call->flags > 1) ||
           (call->length % BLOCK_BYTES && call->length - (size_t)call->result > 1);
}

void last_read_note(const struct libc_call *call)
{
    if (call->length > STATE_IO_OFFSET_MAX)
        return;
    if (last_read_is_exact(call)) {
        alone_run(keep, call);
        return;
    }
    buffered.call = *call;
    buffered.calls_before = calls_made();
    buffered.descriptor = call->descriptor;
}

void last_read_closing(int descriptor)
{
    if (buffered.descriptor == descriptor)
        buffered.descriptor = -1;
}

static void log_latest(const void *unused)
{
    struct libc_call call = buffered.call;
    struct descriptor file;
    struct io_fault fault;

    (void)unused;
    if (latest.is_set && calls_made() - latest.calls_before <= CALLS_SINCE_MAX) {
        latest.fault.path = latest.file.path;
        latest.fault.age_ms = monotonic_ms() - latest.at_ms;
        report_log(&latest.fault, latest.frames, latest.depth);
    } else if (buffered.descriptor >= 0 &&
               calls_made() - buffered.calls_before <= CALLS_SINCE_MAX &&
               look(&call, &file, &fault)) {
        fault.path = file.path;
        fault.unsettled = true;
        fault.asked = fault.done = -1;
        report_log(&fault, NULL, 0);
    }
    latest.is_set = false;
    buffered.descriptor = -1;
}

void last_read_log(void)
{
    if (latest.is_set || buffered.descriptor >= 0)
        alone_run(log_latest, NULL);
}
