/* A file's bytes by rank, for the renderers to draw. */
#include "diagnose/io/report.h"

enum { WRITTEN_MAX = 4096, MARKS_MAX = 4096, REPEATS_DRAWN = 16 };

void io_picture_mark(struct finding *finding, int rank, struct byte_range range,
                     enum extent_state state)
{
    if (range.first < 0 || range.first >= range.end)
        return;
    if (finding->file.size < (uint64_t)range.end)
        finding->file.size = (uint64_t)range.end;
    if (finding->file.extents.count < WRITTEN_MAX + (state == EXTENT_WRITTEN ? 0 : MARKS_MAX))
        ARRAY_PUSH(&finding->file.extents,
                   (struct finding_extent){ rank, (uint64_t)range.first,
                                            (uint64_t)(range.end - range.first), state });
}

/* Writes too many to tell apart in a picture are drawn as one, from the first to the last. */
static void draw_run(struct finding *finding, const struct io_run *run)
{
    const struct state_io_extent *extent = &run->extent;
    bool as_one = extent->repeat > REPEATS_DRAWN;
    int64_t length = extent->length + (as_one ? (extent->repeat - 1) * extent->stride : 0);

    for (uint32_t i = 0; i < (as_one ? 1 : extent->repeat); i++) {
        int64_t first = extent->first + i * extent->stride;
        io_picture_mark(finding, run->rank->number, (struct byte_range){ first, first + length },
                        EXTENT_WRITTEN);
    }
}

void io_picture_begin(struct finding *finding, const struct io_file *file)
{
    finding->file.path = arena_strdup(&finding->owner->arena, file->path);
    for (size_t i = 0; i < file->opens.count; i++) {
        const struct io_open *open = file->opens.items[i];
        if (open->closed_size > (int64_t)finding->file.size)
            finding->file.size = (uint64_t)open->closed_size;
        for (size_t k = 0; k < open->runs.count; k++)
            draw_run(finding, &open->runs.items[k]);
    }
}
