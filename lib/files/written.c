#include "files/written.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include "files/alone.h"
#include "files/descriptor.h"
#include "files/extents.h"
#include "format/calls.h"
#include "format/fnv.h"
#include "format/fs_type.h"
#include "format/libraries.h"
#include "record/store/store.h"
#include "record/tables/teams.h"
#include "stack/image.h"
#include "stack/stack.h"
#include "system/kernel_file.h"
#include "system/libc.h"

enum {
    RUNS_MAX = 8,       /* of one open */
    KEPT_MAX = 128,     /* opens whose runs are kept: a mistake of this kind shows in the first */
    SUMMED_WHOLE = 256, /* words of a run's first write, and of a later one */
    SUMMED_LATER = 4,
};

/* Writes that follow each other in the file, or at even distances, with no MPI call between. */
struct run {
    int64_t first, length, stride;
    uint32_t repeat;
    struct state_io_mark mark;
    uint64_t checksum;
    uint64_t calls_before;
};

static struct written {
    atomic_flag is_busy;
    bool is_begun;
    bool is_followed; /* `position` is known, and its runs may be kept */
    bool is_confused; /* two threads or a handler wrote at once */
    uint32_t run_count;
    int64_t position;
    uint64_t site;
    struct run runs[RUNS_MAX];
    struct extents extents;
} files[DESCRIPTORS_MAX];

static unsigned kept_count;
static int highest;
static bool is_exiting;
static uint64_t locked_at = UINT64_MAX;

/* Two writes are in no set order if both come straight after the same collective. Any other call
 * may have been a rank's turn, so it gives no mark. */
static bool find_mark(struct state_io_mark *mark)
{
    const struct state *state = recorder.state;
    const struct state_call *call = &state->rings[state->threads[0].current % STATE_FIRST_RING];

    *mark = (struct state_io_mark){ .world = call_kind(call->call) == CALL_KIND_FINALIZE };
    if (mark->world || call_kind(call->call) == CALL_KIND_INIT)
        return true;
    mark->comm = (uint32_t)(call->team ^ call->team >> 32);
    mark->world = (uint32_t)call->collective.number;
    return call_has(call->call, CALL_COLLECTIVE) && call->collective.number &&
           !call_has(call->call, CALL_NONBLOCKING | CALL_PERSISTENT);
}

void written_locked(void)
{
    locked_at = recorder.state->threads[0].entries;
}

static inline uint64_t add_to_sum(uint64_t sum, const char *bytes, size_t length, size_t words)
{
    uint64_t word = 0;

    if (length < sizeof word)
        return fnv_add(sum, bytes, length);
    size_t last = length - sizeof word;
    size_t step = last / words > sizeof word ? last / words : sizeof word;
    uint64_t mixed = length;
    for (size_t at = 0; at < last; at += step) {
        memcpy(&word, bytes + at, sizeof word);
        mixed = (mixed << 7 | mixed >> 57) + word;
    }
    memcpy(&word, bytes + last, sizeof word);
    return team_mix(sum + mixed, word);
}

/* The write has worked, so its bytes can be read. */
static void sum_write(struct run *run, const struct libc_call *call, size_t words)
{
    const struct iovec *part = call->bytes;
    size_t left = (size_t)call->result;

    if (call->action != LIBC_WRITE_PARTS)
        run->checksum = add_to_sum(run->checksum, call->bytes, left, words);
    for (size_t length; call->action == LIBC_WRITE_PARTS && left; left -= length, part++) {
        length = part->iov_len < left ? part->iov_len : left;
        run->checksum = add_to_sum(run->checksum, part->iov_base, length, words);
    }
}

static bool extend(struct run *run, int64_t first, int64_t length)
{
    int64_t stride = run->repeat == 1 ? first - run->first : run->stride;

    if (run->repeat == 1 && stride == run->length) {
        run->length += length;
        return true;
    }
    if (length != run->length || stride < length || run->repeat == UINT32_MAX ||
        stride > STATE_IO_OFFSET_MAX / (run->repeat + 1) ||
        first - run->first != stride * run->repeat)
        return false;
    run->stride = stride;
    run->repeat++;
    return true;
}

static void add_write(struct written *file, const struct libc_call *call, int64_t first)
{
    struct run *run = &file->runs[file->run_count - (file->run_count > 0)];
    uint64_t calls = recorder.state->threads[0].entries;
    struct state_io_mark mark;

    if (first < 0 || first > STATE_IO_OFFSET_MAX || recorder.shared || locked_at == calls)
        return;
    if (file->run_count && run->calls_before == calls && extend(run, first, call->result)) {
        sum_write(run, call, SUMMED_LATER);
    } else if (file->run_count < RUNS_MAX && find_mark(&mark)) {
        run = &file->runs[file->run_count++];
        *run = (struct run){
            .first = first, .length = call->result, .repeat = 1, .mark = mark, .calls_before = calls
        };
        sum_write(run, call, SUMMED_WHOLE);
    }
}

/* The same on all hosts for a file that they share, and different for files on their own disks. A
 * FUSE file system may be either, and so counts as a host's own. */
static uint64_t identify(int descriptor, const struct statx *status)
{
    const char *path = descriptor_files[descriptor].path;
    uint64_t id = fnv_add(status->stx_ino, path, strlen(path));
    struct statfs system;
    char boot[64];

    if (fstatfs(descriptor, &system) != 0)
        return 0;
    if (status->stx_mask & STATX_BTIME)
        id = team_mix(team_mix(id, (uint64_t)status->stx_btime.tv_sec), status->stx_btime.tv_nsec);
    if (fs_type_is_network(system.f_type) && strcmp(fs_type_name(system.f_type), "fuse") != 0)
        return id;
    if (!kernel_file_read("/proc/sys/kernel/random", "boot_id", boot, sizeof boot))
        return 0;
    return team_mix(fnv_add(id, boot, strlen(boot)), descriptor_files[descriptor].device);
}

/* The offset may have been moved through another descriptor, or by another process. */
static void keep_runs(int descriptor)
{
    struct written *file = &files[descriptor];
    struct state_io_file *entry = file->extents.entry;
    struct statx status;
    uint32_t count = file->run_count;

    file->run_count = 0;
    if (!count || !file->is_followed || file->is_confused || kept_count >= KEPT_MAX ||
        libc.lseek(descriptor, 0, SEEK_CUR) != file->position ||
        libc.statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                   STATX_INO | STATX_NLINK | STATX_BTIME, &status) != 0 ||
        status.stx_ino != descriptor_files[descriptor].inode || status.stx_nlink == 0 ||
        !(entry->id = identify(descriptor, &status)))
        return;
    kept_count++;
    for (const struct run *run = file->runs; run < file->runs + count; run++) {
        struct extent_write write = { file->site, run->first, run->length, run->mark, run->mark,
                                      0,          0 };
        struct state_io_extent *extent = extents_append(&file->extents, &write);

        if (extent) {
            extent->checksum = (uint32_t)run->checksum | 1;
            extent->stride = run->stride;
            extent->repeat = run->repeat;
        }
    }
}

static void keep_late_runs(const void *descriptor)
{
    keep_runs(*(const int *)descriptor);
    store_finish();
}

FLAT void written_note(const struct libc_call *call)
{
    struct written *file = &files[call->descriptor];
    bool writes = call->action <= LIBC_COPY;

    if (!file->is_begun)
        return;
    if (writes)
        file->extents.entry->written += call->result;
    if (!file->is_followed)
        return;
    if (atomic_flag_test_and_set_explicit(&file->is_busy, memory_order_acquire)) {
        file->is_confused = true;
        return;
    }
    if (call->action <= LIBC_WRITE_PARTS)
        add_write(file, call, call->has_offset ? call->offset : file->position);
    if (call->action == LIBC_SEEK)
        file->position = call->result;
    else if (!call->has_offset)
        file->position += call->result;
    if (RARELY(is_exiting) && file->run_count && kept_count < KEPT_MAX)
        alone_run(keep_late_runs, &call->descriptor);
    atomic_flag_clear_explicit(&file->is_busy, memory_order_release);
}

/* The innermost frame that is not of a run-time library. */
static uint64_t find_site(void)
{
    uint64_t frames[STACK_MAX_FRAMES];
    size_t depth = stack_of_self(frames, STACK_MAX_FRAMES);
    char path[IMAGE_PATH_MAX];

    for (size_t i = 0; i < depth; i++) {
        const struct image *image = frames[i] & STACK_SCRIPT_BIT ? NULL : image_at(frames[i]);

        if (image)
            image_path(image, path);
        if (!image || library_role(path) == LIBRARY_OTHER)
            return frames[i];
    }
    return 0;
}

struct beginning {
    const struct libc_call *call;
    int descriptor;
};

static void end(struct written *file)
{
    file->is_begun = file->is_followed = false;
    if (file->extents.count)
        extents_close(&file->extents);
    else
        extents_withdraw(&file->extents);
}

static void begin(const void *argument)
{
    static unsigned site_count;
    const struct beginning *beginning = argument;
    const struct libc_call *call = beginning->call;
    int descriptor = beginning->descriptor;
    const struct descriptor *known = &descriptor_files[descriptor];
    struct written *file = &files[descriptor];
    const struct state_io_file entry = { .flags = STATE_IO_ORDINARY,
                                         .opened_size = known->size,
                                         .closed_size = -1 };

    if (file->is_begun)
        end(file);
    extents_open(&file->extents, &entry, known->path);
    atomic_flag_clear(&file->is_busy);
    file->run_count = 0;
    file->is_confused = false;
    file->site = site_count++ < KEPT_MAX ? find_site() : 0;
    file->is_begun = true;
    highest = descriptor > highest ? descriptor : highest;
    if (known->appends || kept_count >= KEPT_MAX || recorder.state->summary.mpi_size < 2)
        return;
    file->position = libc.lseek(descriptor, 0, SEEK_CUR);
    if (call->action != LIBC_OPEN && !call->has_offset)
        file->position -= call->result;
    file->is_followed = true;
}

/* Ranks may share the offset of a standard output that they inherit. */
void written_begin(const struct libc_call *call, int descriptor)
{
    if (descriptor > STDERR_FILENO || call->action == LIBC_OPEN)
        alone_run(begin, &(struct beginning){ call, descriptor });
}

static void keep_and_end(const void *argument)
{
    int descriptor = *(const int *)argument;

    if (files[descriptor].is_begun) {
        keep_runs(descriptor);
        end(&files[descriptor]);
    }
}

uint64_t written_site(int descriptor)
{
    return descriptor_file(descriptor) && files[descriptor].is_begun ? files[descriptor].site : 0;
}

void written_end(int descriptor)
{
    if (files[descriptor].is_begun)
        alone_run(keep_and_end, &descriptor);
}

static void keep_all(const void *unused)
{
    (void)unused;
    for (int descriptor = 0; descriptor <= highest; descriptor++)
        if (descriptor_file(descriptor) && files[descriptor].is_begun)
            keep_runs(descriptor);
    is_exiting = true;
}

void written_exiting(void)
{
    alone_run(keep_all, NULL);
}
