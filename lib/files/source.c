#include "files/source.h"

#include <sys/uio.h>
#include <unistd.h>

#include "format/fnv.h"

enum { RUNS_AT_ONCE = 64, SAMPLES = 16, SAMPLE_BYTES = 128 };

/* Runs of the program's memory that are yet to be copied. */
struct batch {
    struct iovec runs[RUNS_AT_ONCE], out;
    size_t count;
};

static bool flush(struct batch *batch)
{
    ssize_t copied = process_vm_readv(getpid(), &batch->out, 1, batch->runs, batch->count, 0);
    bool whole = copied == (ssize_t)batch->out.iov_len;

    batch->out = (struct iovec){ (char *)batch->out.iov_base + batch->out.iov_len, 0 };
    batch->count = 0;
    return whole;
}

static bool add(struct batch *batch, const struct io_source *source, int64_t at, int64_t length)
{
    for (int64_t end = at + length, run, offset; at < end; at += run) {
        run = layout_is_known(source->layout) ? layout_locate(source->layout, at, &offset) : 0;
        if (run == 0 || (batch->count == RUNS_AT_ONCE && !flush(batch)))
            return false;
        run = run < end - at ? run : end - at;
        /* The start may be MPI_BOTTOM, which is no pointer to add to. */
        void *address = (void *)((uintptr_t)source->start + (uintptr_t)offset);
        batch->runs[batch->count++] = (struct iovec){ address, (size_t)run };
        batch->out.iov_len += (size_t)run;
    }
    return true;
}

bool source_copy(const struct io_source *source, int64_t at, int64_t length, char *out)
{
    struct batch batch = { .count = 0 };

    batch.out.iov_base = out;
    return add(&batch, source, at, length) && flush(&batch);
}

uint32_t source_checksum(const struct io_source *source, int64_t bytes)
{
    char samples[SAMPLES * SAMPLE_BYTES];
    struct batch batch = { .out.iov_base = samples };
    bool whole = bytes <= (int64_t)sizeof samples;

    if (whole && !add(&batch, source, 0, bytes))
        return 0;
    for (int64_t i = 0; !whole && i < SAMPLES; i++) {
        int64_t last = bytes - SAMPLE_BYTES;
        if (!add(&batch, source, last - last / (SAMPLES - 1) * i, SAMPLE_BYTES))
            return 0;
    }
    if (!flush(&batch))
        return 0;
    uint64_t sum = fnv_add(FNV_START, samples, whole ? (size_t)bytes : sizeof samples);
    sum = fnv_add(sum, &bytes, sizeof bytes);
    return (uint32_t)(sum ^ sum >> 32) | 1;
}
