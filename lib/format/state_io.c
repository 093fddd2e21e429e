#include "format/state_io.h"

static bool is_size(int64_t value)
{
    return value >= 0 && value <= STATE_IO_OFFSET_MAX;
}

static bool is_size_or_unknown(int64_t value)
{
    return value == -1 || is_size(value);
}

bool state_io_file_is_valid(const struct state_io_file *file)
{
    return file->serial && is_size_or_unknown(file->opened_size) &&
           is_size_or_unknown(file->closed_size) && is_size(file->written) &&
           is_size(file->shared_base) && is_size(file->shared_written) &&
           is_size(file->shared_read) && is_size(file->overread_end) &&
           is_size(file->overread_size);
}

bool state_io_extent_is_valid(const struct state_io_extent *extent)
{
    if (!extent->serial || !is_size(extent->first) || !is_size(extent->length) ||
        extent->length == 0)
        return false;
    if (extent->repeat <= 1)
        return extent->repeat == 1 && is_size(extent->stride);
    return extent->stride >= extent->length &&
           extent->stride <= STATE_IO_OFFSET_MAX / extent->repeat;
}
