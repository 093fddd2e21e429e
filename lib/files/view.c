#include "files/view.h"

int64_t view_locate(const struct placement *placed, int64_t at, int64_t *run)
{
    const struct io_view *view = placed->view;
    int64_t offset;

    *run = layout_locate(&view->layout, placed->position + at, &offset);
    if (*run == 0 || offset < 0 || offset > STATE_IO_OFFSET_MAX)
        return -1;
    return view->displacement + offset;
}

int64_t view_offset(const struct placement *placed, int64_t at)
{
    int64_t run;

    return view_locate(placed, at, &run);
}

/* A filetype may be resized to less than its data spans. Offsets then rise only within one copy. */
static bool rises(const struct placement *placed)
{
    int64_t size = placed->view->layout.element.size;
    int64_t in_first = size - placed->position % size;

    return placed->bytes <= in_first ||
           view_offset(placed, in_first - 1) < view_offset(placed, in_first);
}

struct placement view_place(const struct io_view *view, const struct io_access *access)
{
    struct placement placed = { view, access->position, access->bytes, -1, -1 };
    int64_t first, end;

    if (!layout_is_known(&view->layout) || access->position < 0 || access->bytes <= 0 ||
        access->position > STATE_IO_OFFSET_MAX || access->bytes > STATE_IO_OFFSET_MAX)
        return placed;
    if (layout_is_dense(&view->layout) && view->layout.element.offset == 0) {
        first = view->displacement + access->position;
        end = first + access->bytes;
    } else {
        first = rises(&placed) ? view_offset(&placed, 0) : -1;
        end = view_offset(&placed, access->bytes - 1) + 1;
    }
    if (first >= 0 && end - first >= access->bytes && end <= STATE_IO_OFFSET_MAX) {
        placed.first = first;
        placed.end = end;
    }
    return placed;
}

/* MPI requires the offsets of a view to rise, so this is a bisection. */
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
