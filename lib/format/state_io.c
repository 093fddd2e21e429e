#include "format/state_io.h"

static bool is_size(int64_t value)
{
    return value >= 0 && value <= STATE_IO_OFFSET_MAX;
}

static bool is_size_or_unknown(int64_t value)
{
    return value == -1 || is_size(value);
}

static bool file_is_possible(const struct state_io_file *file)
{
    return is_size_or_unknown(file->opened_size) && is_size_or_unknown(file->closed_size) &&
           is_size(file->written) && is_size(file->shared_base) && is_size(file->shared_written) &&
           is_size(file->shared_read) && is_size(file->overread_end) &&
           is_size(file->overread_size);
}

static bool extent_is_possible(const struct state_io_extent *extent)
{
    if (!is_size(extent->first) || !is_size(extent->length) || extent->length == 0)
        return false;
    if (extent->repeat <= 1)
        return extent->repeat == 1 && is_size(extent->stride);
    return extent->stride >= extent->length &&
           extent->stride <= STATE_IO_OFFSET_MAX / extent->repeat;
}

bool state_io_validate(struct state_io *io)
{
    bool valid = true;
    for (size_t i = 0; i < STATE_IO_FILES; i++) {
        struct state_io_file *file = &io->files[i];
        file->path[STATE_IO_PATH - 1] = '\0';
        if (file->serial && !file_is_possible(file)) {
            file->serial = 0;
            valid = false;
        }
    }
    for (size_t i = 0; i < STATE_IO_EXTENTS; i++) {
        struct state_io_extent *extent = &io->extents[i];
        if (extent->serial && !extent_is_possible(extent)) {
            extent->serial = 0;
            valid = false;
        }
    }
    return valid;
}
