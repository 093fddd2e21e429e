#include "files/ordinary.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "files/alone.h"
#include "files/last_read.h"
#include "files/losses.h"
#include "files/report.h"
#include "files/written.h"
#include "format/textbuf.h"
#include "system/kernel_file.h"
#include "system/libc.h"

enum { BUS_ERRORS_LOGGED_MAX = 4 };

static bool is_started;

/* The call that the thread is in, if it can raise SIGXFSZ. */
static _Thread_local struct {
    const char *name;
    int descriptor;
} growing __attribute__((tls_model("initial-exec")));

void ordinary_start(void)
{
    is_started = true;
}

/* Not those of a call that is wrong, is a probe, or asks to be made again. */
static bool is_from_storage(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EIO:
    case ESTALE:
    case EROFS:
    case EREMOTEIO:
    case ENOTCONN:
    case ESHUTDOWN:
    case ETIMEDOUT:
    case EHOSTDOWN:
        return true;
    default:
        return false;
    }
}

static void before_close(struct libc_call *call)
{
    const struct descriptor *file = descriptor_file(call->descriptor);

    last_read_closing(call->descriptor);
    if (file) {
        call->notes[0] = file->serial;
        written_end(call->descriptor);
    }
    /* A child of vfork shares our memory, but closes only its own descriptors. */
    if (descriptor_kind(call->descriptor) != DESCRIPTOR_UNKNOWN && alone_is_rank())
        descriptor_forget(call->descriptor);
}

void ordinary_before(struct libc_call *call, bool is_mpis)
{
    if (call->action <= LIBC_COPY || call->action == LIBC_RESIZE || call->action == LIBC_RESERVE) {
        growing.name = is_mpis ? NULL : call->name;
        growing.descriptor = call->descriptor;
        return;
    }
    int saved_errno = errno;

    if (call->action == LIBC_CLOSE || call->action == LIBC_REPLACE)
        before_close(call);
    else if ((call->action == LIBC_REMOVE || call->action == LIBC_RENAME) && losses_count)
        losses_before_move(call);
    errno = saved_errno;
}

static const struct descriptor *learn(const struct libc_call *call, int descriptor)
{
    const struct descriptor *file = (unsigned)descriptor < DESCRIPTORS_MAX && alone_is_rank()
                                        ? descriptor_learn(descriptor)
                                        : NULL;

    if (file && is_started)
        written_begin(call, descriptor);
    return file;
}

static void after_open(const struct libc_call *call, bool is_mpis)
{
    int descriptor = (int)call->result;

    last_read_closing(descriptor);
    if (descriptor_kind(descriptor) != DESCRIPTOR_UNKNOWN && alone_is_rank()) {
        if (descriptor_file(descriptor))
            written_end(descriptor);
        descriptor_forget(descriptor);
    }
    if (is_mpis || !(call->flags & (O_CREAT | O_TRUNC)))
        return;
    const struct descriptor *file = learn(call, descriptor);
    if (file && file->size == 0 && losses_count)
        losses_emptied(descriptor);
}

/* The write has read the parts, so they can be read. */
static bool is_short(const struct libc_call *call)
{
    const struct iovec *parts = call->bytes;
    size_t asked = call->action == LIBC_WRITE_PARTS ? 0 : call->length;

    for (size_t i = 0; call->action == LIBC_WRITE_PARTS && i < call->length; i++)
        asked += parts[i].iov_len;
    return (size_t)call->result < asked && call->action != LIBC_COPY;
}

static void after_write(const struct libc_call *call, int error)
{
    if (RARELY(descriptor_kind(call->descriptor) == DESCRIPTOR_UNKNOWN) && call->result > 0)
        learn(call, call->descriptor);

    enum descriptor_kind kind = descriptor_kind(call->descriptor);
    bool fell_short = call->result >= 0 && is_short(call);
    bool failed = call->result < 0 || (fell_short && call->action == LIBC_FLUSH);

    if (kind == DESCRIPTOR_FILE && call->result > 0)
        written_note(call);
    if (RARELY(failed) && is_from_storage(error))
        losses_judge(call, error);
    else if (call->result > 0 && kind != DESCRIPTOR_OTHER &&
             RARELY(fell_short || (losses_count && losses_concern(call->descriptor))))
        losses_judge(call, 0);
}

static void after_read(const struct libc_call *call)
{
    if (call->action == LIBC_READ && call->result > 0 && descriptor_file(call->descriptor))
        written_note(call);
    if (call->result < 0 || (size_t)call->result >= call->length)
        return;
    /* Reads of pipes and sockets fall short all the time. */
    struct stat status;
    if (descriptor_kind(call->descriptor) == DESCRIPTOR_UNKNOWN && last_read_is_exact(call) &&
        libc.fstat(call->descriptor, &status) == 0 && !S_ISREG(status.st_mode))
        learn(call, call->descriptor);
    if (descriptor_kind(call->descriptor) != DESCRIPTOR_OTHER)
        last_read_note(call);
}

static void after_close(const struct libc_call *call, int error)
{
    const struct descriptor *file = call->notes[0] ? &descriptor_files[call->descriptor] : NULL;

    if (file && file->serial == call->notes[0])
        losses_closed(call, file, error);
}

static void after_other(const struct libc_call *call, int error)
{
    /* posix_fallocate returns its error. */
    if (call->action == LIBC_RESERVE && call->result > 0)
        error = (int)call->result;
    else if (call->result >= 0)
        error = 0;
    if (error && !is_from_storage(error))
        return;
    if (call->action == LIBC_CLOSE)
        after_close(call, error);
    else if (call->action == LIBC_REMOVE || call->action == LIBC_RENAME)
        losses_after_move(call, error);
    else if (call->action == LIBC_LOCK)
        written_locked();
    else if (call->action == LIBC_SEEK && !error && descriptor_file(call->descriptor))
        written_note(call);
    else if (call->action >= LIBC_SYNC && call->action <= LIBC_RESERVE &&
             (error || (losses_count && losses_concern(call->descriptor))))
        losses_judge(call, error);
}

void ordinary_after(const struct libc_call *call, bool is_mpis, int error)
{
    growing.name = NULL;
    if (call->action == LIBC_OPEN && call->result >= 0)
        after_open(call, is_mpis || !is_started);
    else if (is_mpis || !is_started || call->action == LIBC_OPEN)
        return;
    else if (call->action <= LIBC_COPY)
        after_write(call, error);
    else if (call->action <= LIBC_READ_ITEMS)
        after_read(call);
    else
        after_other(call, error);
}

struct mapping {
    uint64_t address;
    int64_t offset; /* of that address in the file; -1 until it is found */
    char path[DESCRIPTOR_PATH_MAX];
};

static uint64_t take_hex(const char **text)
{
    uint64_t value = 0;

    for (; **text && **text != ' ' && **text != '-'; ++*text)
        value = value * 16 + (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text != '\0';
    return value;
}

/* "7f00-7f80 rw-s 00001000 00:1a 42   /scratch/out" */
static void consider_mapping(const char *line, void *context)
{
    struct mapping *mapping = context;
    uint64_t start = take_hex(&line), end = take_hex(&line);
    const char *path = strchr(line, '/'), *offset = strchr(line, ' ');

    if (mapping->address < start || mapping->address >= end || !path || !offset++)
        return;
    struct textbuf text = textbuf_on(mapping->path, sizeof mapping->path);
    textbuf_add(&text, path);
    mapping->offset = (int64_t)(take_hex(&offset) + mapping->address - start);
}

static void log_bus_error(const void *argument)
{
    const struct signal_seen *seen = argument;
    struct mapping mapping = { .address = (uintptr_t)seen->info->si_addr, .offset = -1 };
    struct io_fault fault = io_fault_of(IO_CHECK_MAPPED, IO_OTHER);
    struct stat status;

    kernel_file_lines("/proc/self/maps", consider_mapping, &mapping);
    if (mapping.offset < 0)
        return;
    fault.ordinary = true;
    fault.call = "mmap";
    fault.path = mapping.path;
    fault.offset = mapping.offset;
    if (libc.fstatat(AT_FDCWD, mapping.path, &status, 0) == 0)
        fault.size = status.st_size;
    report_log(&fault, NULL, 0);
}

void ordinary_signalled(const struct signal_seen *seen)
{
    static unsigned bus_errors;

    if (is_started && seen->signal == SIGXFSZ && growing.name)
        losses_judge(&(struct libc_call){ .action = LIBC_OVER_LIMIT,
                                          .descriptor = growing.descriptor,
                                          .name = growing.name },
                     EFBIG);
    if (seen->signal == SIGBUS && seen->info->si_code == BUS_ADRERR &&
        bus_errors++ < BUS_ERRORS_LOGGED_MAX)
        alone_run(log_bus_error, seen);
}

void ordinary_exiting(void)
{
    written_exiting();
    losses_settle(true);
}

void ordinary_failing(void)
{
    last_read_log();
    losses_settle(false);
}
