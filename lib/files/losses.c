#include "files/losses.h"

#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "files/alone.h"
#include "files/missing.h"
#include "files/report.h"
#include "files/written.h"
#include "format/libraries.h"
#include "record/store/store.h"
#include "stack/image.h"
#include "stack/peek.h"
#include "stack/stack.h"
#include "system/futex.h"
#include "system/libc.h"

enum {
    LOSSES_MAX = 256,
    STACKS_MAX = 1024, /* each takes some hundred microseconds */
    /* A program that has dealt with this many will deal with the next, and must not fill the log.
     */
    HANDLED_LOGGED_MAX = 16,
    SAID_MAX = 4,
};

/* A failure that names no bytes. */
enum refusal {
    REFUSED_NOTHING,
    REFUSED_ROOM,   /* any later call that stores something makes it good */
    REFUSED_DATA,   /* likewise, but data went with it */
    REFUSED_RENAME, /* one that works does */
    REFUSED_CACHED, /* what earlier writes had left in a cache */
};

static struct loss {
    _Atomic uint32_t id; /* 0 when free */
    struct descriptor file;
    struct missing missing;
    enum refusal refusal;
    enum io_check check;
    const char *call;
    int error;
    int64_t times, failed_ms;
    int64_t free_bytes; /* when the disk was found full, or -1: room may be made later */
    bool is_logged, has_changed, is_said, is_emptied, is_unnamed;
    uint64_t site; /* for a flush at exit, which has no line of its own */
    size_t depth;
    uint64_t frames[STACK_MAX_FRAMES];
} losses[LOSSES_MAX];

atomic_uint losses_count;
static atomic_uint losses_used;
static unsigned handled_count, said_count;
static bool is_settled;

static struct loss *find(uint64_t device, uint64_t inode)
{
    for (struct loss *loss = losses; loss < losses + losses_used; loss++)
        if (loss->id && loss->file.inode == inode && loss->file.device == device)
            return loss;
    return NULL;
}

bool losses_concern(int descriptor)
{
    const struct descriptor *file = descriptor_file(descriptor);

    return file ? find(file->device, file->inode) != NULL : descriptor >= DESCRIPTORS_MAX;
}

static void log_as(struct loss *loss, enum io_check check)
{
    bool has_data = loss->refusal != REFUSED_ROOM && loss->refusal != REFUSED_RENAME;
    struct io_fault fault = io_fault_of(check, IO_OTHER);
    int64_t lost = missing_total(&loss->missing, &fault.first, &fault.end);

    if (lost || has_data)
        fault.operation = IO_WRITE;
    fault.ordinary = true;
    fault.path = loss->file.path;
    fault.call = loss->call;
    fault.file_id = loss->id;
    fault.site = loss->site;
    fault.times = loss->times;
    fault.age_ms = monotonic_ms() - loss->failed_ms;
    fault.error_number = loss->error;
    fault.size = loss->file.size;
    if (lost) {
        int64_t meant = loss->file.size + loss->missing.displaced;
        fault.asked = meant > fault.end ? meant : fault.end;
        fault.done = fault.asked - lost;
        fault.sparse = fault.end - fault.first != lost;
    }
    fault.free_bytes = loss->free_bytes;
    report_log(&fault, loss->frames, loss->depth);
    if (io_fault_cause(&fault) == IO_CAUSE_FULL)
        loss->free_bytes = fault.free_bytes;
    loss->is_logged = true;
    loss->has_changed = false;
    if (is_settled && check == loss->check && fault.operation == IO_WRITE && !loss->is_said &&
        said_count++ < SAID_MAX) {
        loss->is_said = true;
        report_say(&fault);
    }
}

/* What is lost in a file without a name matters only if the rank then fails. */
static void log_loss(struct loss *loss)
{
    log_as(loss, loss->is_unnamed ? IO_CHECK_REMOVED : loss->check);
    if (is_settled)
        store_finish();
}

static void forgive(struct loss *loss, enum io_check why)
{
    if (loss->is_logged) {
        handled_count++;
        log_as(loss, why);
    }
    loss->id = 0;
    losses_count--;
}

/* Its own threads write outside any call. */
static bool is_from_mpi(const struct libc_call *call)
{
    char path[IMAGE_PATH_MAX];

    return image_find_library((uintptr_t)call->caller, path) &&
           (library_role(path) & (LIBRARIES_INSIDE_MPI | LIBRARY_MPIWHY));
}

/* That is no sign that the program has noticed. */
static bool is_undone_by_library(const struct libc_call *call)
{
    char path[IMAGE_PATH_MAX];

    return image_find_library((uintptr_t)call->caller, path) && library_undoes_writes(path);
}

static struct loss *begin(const struct libc_call *call, const struct descriptor *file)
{
    static uint32_t last_id;
    struct loss *loss = losses;

    while (loss < losses + LOSSES_MAX && loss->id)
        loss++;
    if (loss == losses + LOSSES_MAX || is_from_mpi(call))
        return NULL;
    memset(loss, 0, sizeof *loss);
    loss->file = *file;
    loss->call = call->name;
    loss->site = is_settled ? written_site(call->descriptor) : 0;
    loss->check = IO_CHECK_RETURN;
    loss->free_bytes = -1;
    if (last_id < STACKS_MAX)
        loss->depth = stack_of_self(loss->frames, STACK_MAX_FRAMES);
    loss->id = ++last_id;
    losses_count++;
    if (loss == losses + losses_used)
        losses_used++;
    return loss;
}

/* A short write with no error is held back: most programs go on to write the rest. */
static void count_failure(struct loss *loss, int error)
{
    bool is_first_error = error && !loss->error;

    loss->error = error ? error : loss->error;
    loss->failed_ms = monotonic_ms();
    loss->has_changed = true;
    loss->times++;
    bool is_due = is_first_error || (error && (loss->times & (loss->times - 1)) == 0);
    if (is_settled ? is_due || loss->times <= 2 : is_due && handled_count < HANDLED_LOGGED_MAX)
        log_loss(loss);
}

static void refuse(struct loss *loss, enum refusal refusal, int error)
{
    if (loss->refusal < refusal)
        loss->refusal = refusal;
    count_failure(loss, error);
}

/* The kernel may refuse a write before it has read the bytes, so only the kernel reads them. */
static struct missing_sample sample(const struct libc_call *call, size_t skipped)
{
    struct iovec part = { (void *)call->bytes, call->length };
    struct missing_sample sample = { 0 };

    for (size_t i = 0; call->action == LIBC_WRITE_PARTS && i < call->length; i++) {
        if (!peek((uintptr_t)call->bytes + i * sizeof part, &part, sizeof part))
            return sample;
        if (skipped < part.iov_len)
            break;
        skipped -= part.iov_len;
        part.iov_len = 0;
    }
    size_t length = skipped < part.iov_len ? part.iov_len - skipped : 0;
    length = length < MISSING_SAMPLE ? length : MISSING_SAMPLE;
    if (length && !call->has_offset &&
        peek((uintptr_t)part.iov_base + skipped, sample.bytes, length))
        sample.length = length;
    return sample;
}

static int64_t bytes_asked(const struct libc_call *call)
{
    uint64_t asked = call->action == LIBC_WRITE_PARTS ? 0 : call->length;
    struct iovec part;

    for (size_t i = 0; call->action == LIBC_WRITE_PARTS && i < call->length; i++)
        if (peek((uintptr_t)call->bytes + i * sizeof part, &part, sizeof part))
            asked += part.iov_len;
    return asked < STATE_IO_OFFSET_MAX / 4 ? (int64_t)asked : 0;
}

static void judge_write(struct loss *loss, const struct libc_call *call,
                        const struct descriptor *file, int error)
{
    struct missing_write write = { .asked = bytes_asked(call),
                                   .done = call->result > 0 ? call->result : 0,
                                   .appends = file->appends,
                                   .drops_rest = call->action == LIBC_FLUSH };

    if (file->appends)
        write.offset = file->size - write.done;
    else
        write.offset = call->has_offset ? call->offset
                                        : libc.lseek(call->descriptor, 0, SEEK_CUR) - write.done;
    if (write.offset < 0 || write.offset > STATE_IO_OFFSET_MAX / 4)
        write.offset = file->size;
    write.start = sample(call, 0);
    write.rest = sample(call, (size_t)write.done);
    missing_note_write(&loss->missing, &write);
    loss->has_changed = true;
    if (loss->refusal <= REFUSED_DATA)
        loss->refusal = REFUSED_NOTHING;
    if (write.done > 0 && loss->times == 0)
        loss->check = IO_CHECK_COUNT;
    if (write.done < write.asked)
        count_failure(loss, error);
}

static void forgive_if_whole(struct loss *loss)
{
    if (loss->refusal == REFUSED_NOTHING && !loss->missing.count && !loss->missing.for_good)
        forgive(loss, IO_CHECK_RETRY);
}

/* The program has cut the file back to before what it lacks. Fortran cuts it at that very byte, in
 * passing; then only writing as much again makes it good. */
static void judge_resize(struct loss *loss, int64_t size)
{
    int64_t first, end;

    if (missing_total(&loss->missing, &first, &end) && size < first)
        loss->missing = (struct missing){ 0 };
    if (size == 0 && loss->refusal == REFUSED_CACHED)
        loss->is_emptied = true;
    for (size_t i = 0; size == 0 && i < loss->missing.count; i++)
        loss->missing.ranges[i].sample.length = 0;
}

static enum refusal refusal_of(enum libc_action action)
{
    if (action == LIBC_SYNC)
        return REFUSED_CACHED;
    return action == LIBC_RESIZE || action == LIBC_RESERVE ? REFUSED_ROOM : REFUSED_DATA;
}

struct outcome {
    const struct libc_call *call;
    const struct descriptor *file;
    int error;
};

static void judge(const void *argument)
{
    const struct libc_call *call = ((const struct outcome *)argument)->call;
    int error = ((const struct outcome *)argument)->error;
    bool writes = call->action <= LIBC_WRITE_PARTS;
    struct descriptor file;
    struct stat status;

    if (!descriptor_look(call->descriptor, &file, &status))
        return;
    struct loss *loss = find(file.device, file.inode);
    if (loss && loss->is_emptied && call->action <= LIBC_COPY) {
        forgive(loss, IO_CHECK_RETRY);
        loss = NULL;
    }
    if (!loss && (error || (writes && call->result < bytes_asked(call))))
        loss = begin(call, &file);
    if (!loss)
        return;
    loss->is_unnamed = status.st_nlink == 0;
    loss->file.size = file.size;
    if (writes)
        judge_write(loss, call, &file, error);
    else if (error)
        refuse(loss, refusal_of(call->action), error);
    else if (call->action != LIBC_SYNC && loss->refusal <= REFUSED_DATA)
        loss->refusal = REFUSED_NOTHING;
    if (call->action == LIBC_RESIZE && !error && !is_undone_by_library(call))
        judge_resize(loss, call->offset);
    forgive_if_whole(loss);
}

void losses_judge(const struct libc_call *call, int error)
{
    alone_run(judge, &(struct outcome){ call, NULL, error });
}

static void judge_close(const void *argument)
{
    const struct outcome *outcome = argument;
    struct loss *loss = find(outcome->file->device, outcome->file->inode);

    if (outcome->error && (loss || (loss = begin(outcome->call, outcome->file))))
        refuse(loss, REFUSED_CACHED, outcome->error);
    if (loss && loss->has_changed && (is_settled || handled_count < HANDLED_LOGGED_MAX))
        log_loss(loss);
}

void losses_closed(const struct libc_call *call, const struct descriptor *file, int error)
{
    if (error || (losses_count && find(file->device, file->inode)))
        alone_run(judge_close, &(struct outcome){ call, file, error });
}

void losses_emptied(int descriptor)
{
    const struct descriptor *file = descriptor_file(descriptor);
    struct loss *loss = file && !file->appends ? find(file->device, file->inode) : NULL;

    if (loss)
        loss->is_emptied = true;
}

static uint32_t id_at(int folder, const char *path)
{
    struct stat status;
    const struct loss *loss = libc.fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0
                                  ? find(status.st_dev, status.st_ino)
                                  : NULL;

    return loss && status.st_nlink == 1 ? loss->id : 0;
}

void losses_before_move(struct libc_call *call)
{
    call->notes[0] = id_at(call->descriptor, call->path);
    if (call->action == LIBC_RENAME && !(call->flags & RENAME_EXCHANGE))
        call->notes[1] = id_at(call->new_folder, call->new_path);
}

static struct loss *with_id(uint64_t id)
{
    for (struct loss *loss = losses; id && loss < losses + losses_used; loss++)
        if (loss->id == id)
            return loss;
    return NULL;
}

/* A descriptor of this kind drops no lock when it is closed. */
static bool look_by_name(int folder, const char *path, struct descriptor *file)
{
    int descriptor = libc.openat(folder, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool found = descriptor >= 0 && descriptor_look(descriptor, file, &status);

    if (descriptor >= 0)
        libc.close(descriptor);
    return found;
}

static void judge_move(const void *argument)
{
    const struct libc_call *call = ((const struct outcome *)argument)->call;
    int error = ((const struct outcome *)argument)->error;
    struct loss *moved = with_id(call->notes[0]), *replaced = with_id(call->notes[1]);
    struct descriptor file;

    if (error) {
        if (moved ||
            (look_by_name(call->descriptor, call->path, &file) && (moved = begin(call, &file))))
            refuse(moved, REFUSED_RENAME, error);
        return;
    }
    if (replaced && replaced != moved)
        forgive(replaced, IO_CHECK_RETRY);
    if (moved && call->action == LIBC_REMOVE) {
        if (!is_undone_by_library(call))
            forgive(moved, IO_CHECK_REMOVED);
    } else if (moved && look_by_name(call->new_folder, call->new_path, &file)) {
        moved->file = file;
        if (moved->refusal == REFUSED_RENAME)
            moved->refusal = REFUSED_NOTHING;
        forgive_if_whole(moved);
        if (moved->id && moved->is_logged)
            log_loss(moved);
    }
}

void losses_after_move(const struct libc_call *call, int error)
{
    if (error ? call->action == LIBC_RENAME : call->notes[0] || call->notes[1])
        alone_run(judge_move, &(struct outcome){ call, NULL, error });
}

static void settle(const void *for_good)
{
    bool stays = is_settled || *(const bool *)for_good;

    is_settled = true;
    for (struct loss *loss = losses; loss < losses + losses_used; loss++)
        if (loss->id && (loss->has_changed || (!loss->is_said && said_count < SAID_MAX)))
            log_as(loss, loss->is_unnamed ? IO_CHECK_REMOVED : loss->check);
    is_settled = stays;
}

void losses_settle(bool for_good)
{
    if (losses_count || for_good)
        alone_run(settle, &for_good);
}
