#include "diagnose/io/writes.h"

static struct state_io_mark begin_of(const struct io_write *write)
{
    return state_io_mark_after(write->run->extent.begin, write->run->extent.step, write->index);
}

static struct state_io_mark end_of(const struct io_write *write)
{
    return state_io_mark_after(write->run->extent.end, write->run->extent.step, write->index);
}

static int compare_writes(const void *left, const void *right)
{
    const struct io_write *a = left, *b = right;

    if (a->first != b->first)
        return COMPARE(a->first, b->first);
    struct state_io_mark x = begin_of(a), y = begin_of(b);
    int order = COMPARE((uint64_t)x.file + x.comm + x.world, (uint64_t)y.file + y.comm + y.world);
    return order ? order : COMPARE(a->run, b->run);
}

void writes_list(struct io_open *open, size_t *budget, io_writes *writes)
{
    for (size_t r = 0; r < open->runs.count; r++) {
        const struct io_run *run = &open->runs.items[r];
        const struct state_io_extent *extent = &run->extent;
        int64_t length = extent->flags & STATE_IO_EXTENT_SPARSE ? 1 : extent->length;
        /* An equal share each, so that what is left out is the later writes of every rank. */
        size_t share = *budget / (open->runs.count - r);
        uint32_t count = extent->repeat < share ? extent->repeat : (uint32_t)share;
        open->abridged |= count < extent->repeat;
        *budget -= count;
        for (uint32_t i = 0; i < count; i++) {
            int64_t first = extent->first + i * extent->stride;
            ARRAY_PUSH(writes, (struct io_write){ first, first + length, run, i, false });
        }
    }
    ARRAY_SORT(writes, compare_writes);
}

struct io_caller write_caller(const struct io_write *write)
{
    const struct io_run *run = write->run;
    const struct place *place = rank_user_place(run->rank, run->extent.site);
    bool is_in_library = run->extent.call && (!place || place->package);
    const struct stack *stack =
        is_in_library && run->rank->index < JOB_HISTORIES_MAX
            ? rank_path_to_site(run->rank, run->extent.site, (uint64_t)run->extent.length)
            : NULL;

    return (struct io_caller){ run->rank, run->extent.call ? call_name(run->extent.call) : "open",
                               stack ? stack_user_place(stack) : place };
}

static bool is_later(uint32_t count, uint32_t than)
{
    return (int32_t)(count - than) > 0;
}

bool write_ended_before(const struct io_write *write, struct state_io_mark mark)
{
    struct state_io_mark end = end_of(write);

    return is_later(mark.comm, end.comm) || is_later(mark.world, end.world);
}

/* A chain of messages needs some contact after the one write, and some before the other. It may
 * run through any rank, and either way along a message: a send can wait for its receive. */
static bool could_precede(const struct io_write *a, const struct io_write *b)
{
    bool contact_after = !a->run->closed || a->run->closing_contacts != end_of(a).contacts;

    return is_later(begin_of(b).file, end_of(a).file) || write_ended_before(a, begin_of(b)) ||
           (contact_after && begin_of(b).contacts != 0);
}

bool writes_could_be_ordered(const struct io_write *a, const struct io_write *b)
{
    bool same_collective = begin_of(a).file % 2 == 1 && begin_of(a).file == begin_of(b).file;

    return !same_collective && (could_precede(a, b) || could_precede(b, a));
}
