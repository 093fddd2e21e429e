#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/kinds.h"

static bool is_fully_known(const struct io_open *open)
{
    uint32_t unknown = STATE_IO_STRIDED | STATE_IO_UNPLACED | STATE_IO_EXTENTS_FULL |
                       STATE_IO_RESIZED | STATE_IO_ORDINARY;

    return io_open_is_over(open) && !(open->flags & unknown) && !open->abridged &&
           open->opened_size >= 0;
}

static bool add_written(struct io_open *open, size_t *budget, byte_ranges *written)
{
    for (size_t i = 0; i < open->runs.count; i++) {
        const struct state_io_extent *extent = &open->runs.items[i].extent;
        if (extent->repeat > *budget) {
            open->abridged = true;
            return false;
        }
        *budget -= extent->repeat;
        for (uint32_t k = 0; k < extent->repeat; k++) {
            int64_t first = extent->first + k * extent->stride;
            ranges_add(written, first, first + extent->length);
        }
    }
    return true;
}

/* What the file held when it was opened is no gap, nor is room made at its end. */
static bool find_gaps(const struct io_file *file, size_t *budget, byte_ranges *gaps)
{
    byte_ranges written = { 0 };
    int64_t old_size = STATE_IO_OFFSET_MAX;
    bool known = true;

    for (size_t i = 0; known && i < file->opens.count; i++) {
        struct io_open *open = file->opens.items[i];
        if (io_open_is_over(open) && open->written == 0)
            continue;
        known = is_fully_known(open) && add_written(open, budget, &written);
        old_size = open->opened_size < old_size ? open->opened_size : old_size;
    }
    ranges_join(&written);
    if (known && written.count > 0)
        ranges_missing(&written, old_size, written.items[written.count - 1].end, gaps);
    ARRAY_FREE(&written);
    return gaps->count > 0;
}

void io_find_gaps(struct io_report *report, const struct io_file *file)
{
    const struct io_verdict verdict = { KIND_IO_OVERLAP, SEVERITY_NOTE, LAYER_APPLICATION };
    const struct rankset nobody = { 0 };
    byte_ranges gaps = { 0 };

    if (!find_gaps(file, &report->write_budget, &gaps))
        return;
    struct finding *finding = io_report_add(report, file, verdict, &nobody);
    if (finding) {
        finding_summary(finding, "%s has %s of %s that no MPI-IO call wrote",
                        text_basename(file->path), gaps.count > 1 ? "gaps" : "a gap",
                        human_bytes((uint64_t)ranges_total(&gaps)).text);
        finding_evidence(finding, "no MPI-IO call wrote bytes %s of %s", ranges_text(&gaps).text,
                         file->path);
        finding_rule(finding, "gap");
        finding_hint(finding,
                     "unless it is padding, or was written without MPI, check the offsets.");
        io_picture_begin(finding, file);
        for (size_t i = 0; i < gaps.count; i++)
            io_picture_mark(finding, -1, gaps.items[i], EXTENT_GAP);
    }
    ARRAY_FREE(&gaps);
}
