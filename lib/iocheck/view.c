/* MPI requires the offsets of a view to rise, so each question is a bisection. */
#include "iocheck/view.h"

int64_t view_offset(const struct placement *placed, int64_t at)
{
    const struct io_view *view = placed->view;

    if (view->layout == IO_CONTIGUOUS)
        return placed->first + at;
    int64_t offset = view->locate(view->context, placed->position + at / view->unit);
    return offset < 0 || offset > STATE_IO_OFFSET_MAX ? -1 : offset + at % view->unit;
}

struct placement view_place(const struct io_view *view, const struct io_access *access)
{
    struct placement placed = { view, access->position, access->bytes, -1, -1 };
    int64_t skipped;

    if (view->layout == IO_OPAQUE || access->position < 0 || access->bytes <= 0 ||
        __builtin_mul_overflow(access->position, view->unit, &skipped) ||
        skipped > STATE_IO_OFFSET_MAX || access->bytes > STATE_IO_OFFSET_MAX)
        return placed;
    int64_t first = view->displacement + skipped, end = first + access->bytes;
    if (view->layout == IO_STRIDED) {
        first = view_offset(&placed, 0);
        end = view_offset(&placed, access->bytes - 1) + 1;
    }
    if (first >= 0 && end - first >= access->bytes && end <= STATE_IO_OFFSET_MAX) {
        placed.first = first;
        placed.end = end;
    }
    return placed;
}

int64_t view_bytes_before(const struct placement *placed, int64_t offset)
{
    int64_t low = 0, high = placed->bytes;

    if (offset >= placed->end)
        return placed->bytes;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (view_offset(placed, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_run(const struct placement *placed, int64_t at, int64_t start, int64_t length)
{
    return view_offset(placed, at + length - 1) == start + length - 1;
}

int64_t view_run(const struct placement *placed, int64_t at, int64_t limit, int64_t guess)
{
    if (!view_is_sparse(placed))
        return limit;
    int64_t start = view_offset(placed, at);
    int64_t good = 1, bad = placed->view->unit + 1;

    if (guess > 1 && guess <= limit && is_run(placed, at, start, guess)) {
        good = guess;
        bad = guess + 1;
    }
    /* Most runs are short, so the bound grows from below. */
    while (bad <= limit && is_run(placed, at, start, bad)) {
        good = bad;
        bad *= 2;
    }
    if (bad > limit)
        bad = limit + 1;
    while (bad - good > 1) {
        int64_t middle = good + (bad - good) / 2;
        if (is_run(placed, at, start, middle))
            good = middle;
        else
            bad = middle;
    }
    return good;
}
